import { bind } from "../lib/commands.js";
import { LabellingScreen } from "./screen.js";
import { ask } from "../lib/dialogs.js";
import { showHistory } from "./history.js";
import { byId } from "../lib/dom.js";

const screen = new LabellingScreen(JSON.parse(byId("setup").textContent));

function onItem(dialog, confirmed) {
  const { id } = screen.item;
  ask(dialog, (fields) => (screen.item?.id === id ? confirmed(fields) : screen.notify("That item has gone to someone else.")));
}

const commands = {
  submit: () => screen.item && screen.submit(),
  skip: () => screen.item && (screen.item.state === "answered" ? screen.leave() : onItem("skip", ({ reason }) => screen.skip(reason))),
  flag: () => screen.item && onItem("flag", (fields) => screen.note(fields)),
  decline: () => screen.item && screen.decline(),
  history: () => showHistory(screen),
  back: () => screen.back(),
  guidelines: () => (byId("guidelines").hidden = !byId("guidelines").hidden),
  definitions: () => screen.form?.toggleDefinitions(),
  help: () => byId("help").showModal(),
  dismiss: () => screen.notify(""),
};
const KEYS = { s: "skip", x: "decline", f: "flag", h: "history", b: "back", g: "guidelines", "?": "help", escape: "dismiss" };

bind(commands, KEYS, () => screen.form);
document.addEventListener("keydown", () => (byId("submit-key").textContent = screen.form?.next ? "Ctrl Enter" : "Enter"));
byId("flag").onchange = ({ target }) => target.name === "kind" && (byId("note").required = target.value === "comment");
byId("flag").addEventListener("reset", () => (byId("note").required = false));
addEventListener("online", () => screen.sync());
addEventListener("focus", () => screen.sync());
screen.start();
