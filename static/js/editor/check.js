import { call } from "../lib/api.js";
import { byId } from "../lib/dom.js";
import { Form, loadKinds } from "../lib/form.js";

const { api, item, codebook, values, back } = JSON.parse(byId("setup").textContent);
await loadKinds(codebook);
const form = new Form({ conversation: byId("conversation"), questions: byId("questions"), item, codebook, values });
form.start();

byId("check").onsubmit = async (event) => {
  event.preventDefault();
  const body = { ...Object.fromEntries(new FormData(event.target)), values: form.answer() };
  const { ok, data } = await call("PUT", `${api}items/${item.id}/check`, body);
  if (ok) location.assign(back);
  else Object.assign(byId("problem"), { textContent: data.detail, hidden: false });
};

document.addEventListener("keydown", (event) => {
  const handled = !event.target.closest("#check") && form.key(event);
  if (handled) event.preventDefault();
  if (handled === "submit") byId("check").elements.use.focus();
});
