import { call } from "../api.js";
import { byId } from "../dom.js";
import { Form, loadKinds } from "../form.js";
import { Shelf } from "../shelf.js";
import { Outline } from "./outline.js";

const PREVIEW_AFTER_MS = 200;

const setup = JSON.parse(byId("setup").textContent);
const shelf = new Shelf(`${setup.store}:editor`);
const saved = JSON.stringify(setup.spec);
// Unsaved changes outlive a reload, with the version that they were made to.
const edit = shelf.get("draft") ?? { spec: setup.spec, version: setup.version };
let timer;
let latest = 0;
let form;

function complain(text) {
  Object.assign(byId("problem"), { textContent: text, hidden: !text });
}

async function preview() {
  const own = ++latest;
  const { ok, data } = await call("POST", `${setup.api}codebook/preview`, edit);
  if (ok) await loadKinds(data.codebook);
  if (own !== latest) return;
  complain(ok ? (data.item ? "" : "No question applies to the dialogues tried. Check the roles.") : data.detail);
  if (!data.item) return;
  const { scrollTop } = byId("questions");
  form?.active?.control.leave?.();
  form = new Form({ conversation: byId("conversation"), questions: byId("questions"), ...data, values: {} });
  form.start({ focus: false });
  byId("questions").scrollTop = scrollTop;
}

function onChange() {
  const changed = JSON.stringify(edit.spec) !== saved;
  if (changed) shelf.set("draft", edit);
  else shelf.remove("draft");
  byId("state").textContent = changed ? "Preview of unsaved changes" : `Preview of version ${setup.version}`;
  byId("discard").hidden = !changed;
  clearTimeout(timer);
  timer = setTimeout(preview, PREVIEW_AFTER_MS);
}

function startAfresh() {
  shelf.remove("draft");
  location.reload();
}

new Outline(byId("outline"), edit.spec, { fixed: setup.fixed, kinds: setup.kinds, onChange });
onChange();
byId("discard").onclick = startAfresh;
byId("save").onclick = async () => {
  // Until the reload, or a second click would be refused as someone else's change.
  byId("save").disabled = true;
  clearTimeout(timer);
  latest++;
  const { ok, data } = await call("PUT", `${setup.api}codebook/spec`, edit);
  if (ok) return startAfresh();
  byId("save").disabled = false;
  complain(data.detail);
};
byId("questions").addEventListener("keydown", (event) => form?.key(event) && event.preventDefault());
