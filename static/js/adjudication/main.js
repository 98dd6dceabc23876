import { call } from "../lib/api.js";
import { bind } from "../lib/commands.js";
import { ask } from "../lib/dialogs.js";
import { byId, make } from "../lib/dom.js";
import { Form, loadKinds } from "../lib/form.js";
import { drawGuidelines } from "../lib/guidelines.js";

const setup = JSON.parse(byId("setup").textContent);
const { api, items } = setup;
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
// The places in `items` that this reviewer has been to. The last is on screen.
const visited = [];
let codebook;
let names = false;
let busy = false;
let form;
let unsentMessage = "";

function complain(text) {
  Object.assign(byId("problem"), { textContent: text, hidden: !text });
}

/** One request at a time, so that a key pressed early cannot land on the next item. */
async function request(method, path, body) {
  busy = true;
  const response = await call(method, api + path, body);
  busy = false;
  complain(response.ok ? "" : response.data.detail);
  return response;
}

const itemPath = () => `items/${items[visited.at(-1)]}`;

async function useCodebook(fresh) {
  await loadKinds(fresh);
  codebook = fresh;
  drawGuidelines(byId("guidelines"), codebook);
}

/** `kept` is a form whose unsaved choices carry over. They still rest on the item as it was when they were made. */
async function open(kept, said = "") {
  form?.active?.control.leave?.();
  form = null;
  const { ok, data: item } = await request("GET", `${itemPath()}/case${names ? "?names=true" : ""}`);
  if (!ok) return (form = kept);
  if (item.version !== codebook.version) {
    const fresh = await request("GET", "codebook");
    if (!fresh.ok) return (form = kept);
    await useCodebook(fresh.data.codebook);
    item.notice = `The codebook has changed, and the keys may have too. ${item.notice}`;
  }
  if (kept) item.seen = kept.item.seen;
  else unsentMessage = "";
  Object.assign(byId("banner"), { textContent: item.notice, hidden: !item.notice });
  const ambiguous = kept ? ambiguousIn(kept) : item.ambiguous;
  form = new Form({ conversation: byId("conversation"), questions: byId("questions"), item, codebook, values: kept?.values ?? item.values, onChange: redraw });
  for (const field of form.fields) {
    const fieldVotes = item.votes.filter((vote) => field.key in vote.values);
    field.votes = fieldVotes.map((vote) => vote.values[field.key]);
    field.ambiguous = ambiguous.includes(field.key);
    field.element.querySelector("legend").after(drawVotes(field, fieldVotes));
  }
  redraw();
  form.start();
  byId("log").replaceChildren(...item.log.map(({ name, text }) => make("div", {}, make("strong", {}, name), ` ${text}`)));
  byId("log").hidden = !item.log.length;
  byId("log").scrollTop = byId("log").scrollHeight;
  document.querySelectorAll("[data-working]").forEach((button) => (button.hidden = item.reference));
  byId("desk").dataset.item = item.id;
  byId("saved").textContent = `${said} Item ${visited.at(-1) + 1} of ${items.length}${item.reference ? ", reference" : ""}`.trim();
}

const ambiguousIn = ({ fields }) => fields.filter((field) => field.ambiguous).map((field) => field.key);

function drawVotes(field, fieldVotes) {
  const groups = Map.groupBy(fieldVotes, (vote) => JSON.stringify(vote.values[field.key]));
  const chips = [...groups].map(([value, votes]) =>
    make(
      "button",
      { type: "button", className: "vote", tabIndex: -1, onclick: () => (field.change(JSON.parse(value)), field.element.focus()) },
      make("span", { className: "quiet" }, names || votes.length < 3 ? votes.map((vote) => vote.name).join(", ") : `${votes.length} people`),
      field.control.describe(JSON.parse(value)) || "(none)",
    ),
  );
  field.mark = make("span", { className: "tag" }, "truly ambiguous");
  return make("div", { className: `votes ${groups.size > 1 ? "split" : ""}` }, chips, field.mark);
}

function redraw() {
  for (const field of form.fields) {
    field.ambiguous &&= !(field.key in form.values);
    field.mark.hidden = !field.ambiguous;
    // Only a disagreement that is still open needs the reviewer.
    field.excused = field.ambiguous || !field.votes.length || field.control.isFreeText || (field.question.optional && field.votes.every((vote) => same(vote, field.votes[0])));
  }
}

/** Goes to the next item that is still undecided and that no other reviewer has open. */
async function forward(said = "") {
  const from = (visited.at(-1) ?? -1) + 1;
  const { ok, data } = await request("POST", "claim", { items: items.slice(from) });
  if (!ok) return;
  // An item that was opened by its own link is shown whatever its state.
  const place = setup.is_queue || visited.length ? items.indexOf(data.item) : 0;
  if (place < 0 && visited.length) return location.assign(byId("leave").href);
  byId("desk").hidden = place < 0;
  byId("rest").hidden = place >= 0;
  if (place < 0) return;
  visited.push(place);
  const passed = place > from ? ` Others have ${place - from === 1 ? "one" : place - from} before this.` : "";
  return open(null, said + passed);
}

async function back() {
  if (visited.length > 1) visited.pop();
  if (!visited.length) return;
  await request("POST", "claim", { items: [items[visited.at(-1)]] });
  return open(null);
}

async function decide(more = {}) {
  const missing = form.missing();
  if (missing) return form.activate(missing), complain(`“${missing.question.prompt}” needs a decision, or M if it is truly ambiguous.`);
  const { ok, status, data } = await request("PUT", `${itemPath()}/case`, { seen: form.item.seen, values: form.answer(), ambiguous: ambiguousIn(form), ...more });
  if (ok) return forward(data.detail);
  if (status === 409) await open();
  complain(data.detail);
}

const commands = {
  submit: () => decide(),
  gold: () => decide({ gold: true }),
  example: () => decide({ example: form.active.key }),
  ambiguous() {
    const { active } = form;
    active.ambiguous = !active.ambiguous;
    active.change(undefined, { advance: active.ambiguous });
  },
  adopt() {
    const { votes, key, change } = form.active;
    const distinct = votes.filter((vote, index) => votes.findIndex((other) => same(other, vote)) === index);
    if (votes.length) change(structuredClone(distinct[(distinct.findIndex((vote) => same(vote, form.values[key])) + 1) % distinct.length]));
  },
  write() {
    ask("write", async (message) => {
      const { ok, data } = await request("POST", `${itemPath()}/messages`, message);
      unsentMessage = ok ? "" : message.text;
      if (ok) await (message.to === "reviewers" ? open(form) : forward(data.detail));
    });
    byId("text").value = unsentMessage;
  },
  names() {
    names = !names;
    byId("names").textContent = names ? "Hide names" : "Show names";
    open(form);
  },
  guidelines: () => (byId("guidelines").hidden = !byId("guidelines").hidden),
  definitions: () => form.toggleDefinitions(),
  skip: () => forward(),
  back,
};
const KEYS = { m: "ambiguous", v: "adopt", c: "write", l: "gold", x: "example", n: "names", g: "guidelines", s: "skip", b: "back" };
const whenReady = ([name, run]) => [name, () => !busy && (form || ["skip", "back"].includes(name)) && run()];

await useCodebook(setup.codebook);
bind(Object.fromEntries(Object.entries(commands).map(whenReady)), KEYS, () => form);
addEventListener("pagehide", () => call("POST", `${api}claim`, { items: [] }, { keepalive: true }));
forward();
