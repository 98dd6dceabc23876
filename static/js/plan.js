// Choosing a column's part, or a saved plan, shows its outcome at once.
const form = document.getElementById("mapping");
let byKeyboard = false;

// Arrow keys change a closed menu at every step, so people who use them press "Update the preview" instead.
form.addEventListener("keydown", () => (byKeyboard = true));
form.addEventListener("pointerdown", () => (byKeyboard = false));
form.addEventListener("change", ({ target }) => {
  if (target.type === "file" || (target.matches("select") && !byKeyboard)) form.requestSubmit();
});

// With any mask ticked, the main button leads to the review.
function nameMainButton() {
  if (!form.elements.start) return;
  const hasMasks = Boolean(form.querySelector("[name=masks]:checked"));
  document.getElementById("with-masks").hidden = !hasMasks;
  document.getElementById("without-masks").hidden = hasMasks;
}
form.addEventListener("change", nameMainButton);
// The browser restores the ticks when someone comes back to the page.
window.addEventListener("pageshow", nameMainButton);
