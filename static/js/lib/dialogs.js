import { byId } from "./dom.js";

/** Opens a dialog with its fields empty, and calls back with them if it is confirmed. */
export function ask(id, confirmed) {
  const dialog = byId(id);
  const form = dialog.querySelector("form");
  form.onsubmit = ({ submitter }) => {
    const fields = Object.fromEntries(new FormData(form));
    // Closed first, since closing gives the focus back to wherever it was.
    dialog.close();
    if (submitter.value) confirmed(fields);
  };
  form.reset();
  dialog.showModal();
}
