import { bind } from "./commands.js";
import { Desk } from "./desk.js";
import { ask, showHistory } from "./dialogs.js";
import { byId } from "./dom.js";

const desk = new Desk(JSON.parse(byId("setup").textContent));

function onItem(dialog, confirmed) {
  const { id } = desk.item;
  ask(dialog, (fields) => (desk.item?.id === id ? confirmed(fields) : desk.notify("That item has gone to someone else.")));
}

const commands = {
  submit: () => desk.item && desk.submit(),
  skip: () => desk.item && (desk.item.state === "answered" ? desk.leave() : onItem("skip", ({ reason }) => desk.skip(reason))),
  flag: () => desk.item && onItem("flag", (fields) => desk.note(fields)),
  decline: () => desk.item && desk.decline(),
  history: () => showHistory(desk),
  back: () => desk.back(),
  guidelines: () => (byId("guidelines").hidden = !byId("guidelines").hidden),
  definitions: () => desk.form?.toggleDefinitions(),
  help: () => byId("help").showModal(),
  dismiss: () => desk.notify(""),
};
const KEYS = { s: "skip", x: "decline", f: "flag", h: "history", b: "back", g: "guidelines", "?": "help", escape: "dismiss" };

bind(commands, KEYS, () => desk.form);
document.addEventListener("keydown", () => (byId("submit-key").textContent = desk.form?.next ? "Ctrl Enter" : "Enter"));
byId("flag").onchange = ({ target }) => target.name === "kind" && (byId("note").required = target.value === "comment");
byId("flag").addEventListener("reset", () => (byId("note").required = false));
addEventListener("online", () => desk.sync());
addEventListener("focus", () => desk.sync());
desk.start();
