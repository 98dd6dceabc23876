import { call } from "./api.js";
import { bind } from "./commands.js";
import { ask } from "./dialogs.js";
import { byId, make } from "./dom.js";
import { Form, loadKinds } from "./form.js";
import { drawGuidelines } from "./guidelines.js";

const { api, codebook, items } = JSON.parse(byId("setup").textContent);
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
let place = 0;
let names = false;
let busy = false;
let form;

function complain(text) {
  Object.assign(byId("problem"), { textContent: text, hidden: !text });
}

/** One request at a time, so that a key pressed early cannot land on the next item. */
async function request(method, path, body) {
  busy = true;
  const response = await call(method, `${api}items/${items[place]}/${path}`, body);
  busy = false;
  complain(response.ok ? "" : response.data.detail);
  return response;
}

/** `kept` is a form whose unsaved choices carry over. */
async function open(kept, said = "") {
  form?.active?.control.leave?.();
  form = null;
  const { ok, data: item } = await request("GET", `case${names ? "?names=true" : ""}`);
  if (!ok) return (form = kept);
  const ambiguous = kept ? ambiguousIn(kept) : item.ambiguous;
  form = new Form({ conversation: byId("conversation"), questions: byId("questions"), item, codebook, values: kept?.values ?? item.values, onChange: redraw });
  for (const field of form.fields) {
    const given = item.votes.filter((vote) => field.key in vote.values);
    field.votes = given.map((vote) => vote.values[field.key]);
    field.ambiguous = ambiguous.includes(field.key);
    field.element.querySelector("legend").after(drawVotes(field, given));
  }
  redraw();
  form.start();
  byId("log").replaceChildren(...item.log.map(({ name, text }) => make("div", {}, make("strong", {}, name), ` ${text}`)));
  byId("log").hidden = !item.log.length;
  byId("log").scrollTop = byId("log").scrollHeight;
  document.querySelectorAll("[data-working]").forEach((button) => (button.hidden = item.reference));
  byId("desk").dataset.item = item.id;
  byId("saved").textContent = `${said} Item ${place + 1} of ${items.length}${item.reference ? ", reference" : ""}`.trim();
}

const ambiguousIn = ({ fields }) => fields.filter((field) => field.ambiguous).map((field) => field.key);

function drawVotes(field, given) {
  const groups = Map.groupBy(given, (vote) => JSON.stringify(vote.values[field.key]));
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
    field.excused = field.ambiguous || !field.votes.length || field.question.kind === "text" || (field.question.optional && field.votes.every((vote) => same(vote, field.votes[0])));
  }
}

function move(step, said) {
  if (place + step >= items.length) return location.assign(byId("leave").href);
  place = Math.max(place + step, 0);
  return open(null, said);
}

async function decide(more = {}) {
  const missing = form.missing();
  if (missing) return form.activate(missing), complain(`“${missing.question.prompt}” needs a decision, or M if it is truly ambiguous.`);
  const { ok, status, data } = await request("PUT", "case", { seen: form.item.seen, values: form.answer(), ambiguous: ambiguousIn(form), ...more });
  if (ok) return move(1, data.detail);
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
  write: () =>
    ask("write", async (message) => {
      const { ok, data } = await request("POST", "messages", message);
      if (ok) await (message.to === "reviewers" ? open(form) : move(1, data.detail));
      else byId("text").value = message.text;
    }),
  names() {
    names = !names;
    byId("names").textContent = names ? "Hide names" : "Show names";
    open(form);
  },
  guidelines: () => (byId("guidelines").hidden = !byId("guidelines").hidden),
  skip: () => move(1),
  back: () => move(-1),
};
const KEYS = { m: "ambiguous", v: "adopt", c: "write", l: "gold", x: "example", n: "names", g: "guidelines", s: "skip", b: "back" };
const whenReady = ([name, run]) => [name, () => !busy && (form || ["skip", "back"].includes(name)) && run()];

await loadKinds(codebook);
drawGuidelines(byId("guidelines"), codebook);
bind(Object.fromEntries(Object.entries(commands).map(whenReady)), KEYS, () => form);
open();
