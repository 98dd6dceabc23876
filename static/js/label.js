import { Desk } from "./desk.js";
import { byId, isTyping } from "./dom.js";

const desk = new Desk(JSON.parse(byId("setup").textContent));

const commands = {
  submit: () => desk.item && desk.submit(),
  skip: () => desk.item && desk.skip(),
  back: () => desk.back(),
  guidelines: () => (byId("guidelines").hidden = !byId("guidelines").hidden),
  help: () => byId("help").showModal(),
  dismiss: () => desk.notify(""),
};
const KEYS = { s: "skip", b: "back", g: "guidelines", "?": "help", escape: "dismiss" };

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-command]");
  // Otherwise the next Enter would press this button again.
  button?.blur();
  commands[button?.dataset.command]?.();
});

document.addEventListener("keydown", (event) => {
  if (document.querySelector("dialog[open]") || event.isComposing) return;
  const handled = desk.form?.key(event);
  const plain = !isTyping(event) && !event.ctrlKey && !event.metaKey && !event.altKey;
  const command = handled === "submit" ? handled : !handled && plain && KEYS[event.key.toLowerCase()];
  if (handled || command) event.preventDefault();
  if (command && !event.repeat) commands[command]();
});

addEventListener("online", () => desk.sync());
addEventListener("focus", () => desk.sync());
desk.start();
