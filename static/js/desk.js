import { call } from "./api.js";
import { Clock } from "./clock.js";
import { byId } from "./dom.js";
import { Drafts } from "./drafts.js";
import { Form, loadKinds } from "./form.js";
import { drawGuidelines } from "./guidelines.js";
import { Queue } from "./queue.js";

const RENEW_MS = 60_000;
const RESTING = {
  loading: () => "Loading…",
  labelling: () => "Fetching the next item…",
  searching: () => "Looking for the next item…",
  done: () => "There is nothing left for you to label. Thank you.",
  held: ({ held }) => `Others are holding ${held === 1 ? "the last item" : `the last ${held} items`}. Any that they leave will appear here.`,
  paused: () => "Your labelling is paused. The study's owner can resume it.",
};

/** Decides which item is on screen, and what becomes of the answer to it. */
export class Desk {
  form = null;
  // An earlier item that is open in place of the head of the queue.
  #revisiting = null;
  #trail = [];
  #last = {};
  #syncedAt = 0;

  constructor(setup) {
    Object.assign(this, { api: setup.api, codebook: setup.codebook });
    this.queue = new Queue(setup, this);
    this.drafts = new Drafts(setup);
    this.clock = new Clock(() => Date.now() - this.#syncedAt > RENEW_MS && this.sync());
  }

  get item() {
    return this.form?.item;
  }

  async start() {
    await this.#useCodebook(this.codebook);
    this.changed();
    await this.sync();
  }

  sync() {
    this.#syncedAt = Date.now();
    return this.queue.sync();
  }

  submit() {
    const { form, item } = this;
    const missing = form.missing();
    if (missing) return this.#complain({ detail: `“${missing.question.prompt}” needs an answer.`, key: missing.key });
    const values = form.answer();
    this.#finish("answer", { values, seconds: this.#spent(), version: form.version }, { ...item, values, state: "answered" });
  }

  skip(reason = "") {
    const { item } = this;
    if (item.state === "answered") return this.revisit(null);
    this.#finish("skip", { reason }, { ...item, values: this.form.values, state: "skipped" });
  }

  back() {
    const place = this.#trail.findIndex((item) => item.id === this.#revisiting?.id);
    const earlier = place < 0 ? this.#trail.at(-1) : this.#trail[place - 1];
    if (earlier) this.revisit(earlier);
    else this.notify("There is no earlier item.");
  }

  revisit(item) {
    this.#revisiting = item;
    this.changed();
  }

  notify(text) {
    byId("notice").firstChild.textContent = text;
    byId("notice").hidden = !text;
  }

  #finish(action, body, finished) {
    this.#syncedAt = Date.now();
    this.queue.send(action, finished.id, body);
    this.drafts.drop(finished.id);
    const place = this.#trail.findIndex((item) => item.id === finished.id);
    this.#trail = place < 0 ? [...this.#trail.slice(-49), finished] : this.#trail.with(place, finished);
    this.revisit(null);
  }

  #spent() {
    return Math.round((this.clock.seconds - this.form.startedAt) * 100) / 100;
  }

  #complain({ detail, key }) {
    Object.assign(byId("problem"), { textContent: detail, hidden: false });
    const field = this.form.byKey.get(key);
    if (field) this.form.activate(field);
  }

  async #useCodebook(codebook) {
    await loadKinds(codebook);
    this.codebook = codebook;
    drawGuidelines(byId("guidelines"), codebook);
  }

  #show(item) {
    this.form?.active?.control.leave?.();
    this.form = null;
    byId("desk").hidden = !item;
    byId("rest").hidden = Boolean(item);
    byId("problem").hidden = true;
    byId("desk").dataset.lease = item?.id ?? "";
    if (!item) return;
    const draft = this.drafts.get(item.id);
    const form = (this.form = new Form({
      conversation: byId("conversation"),
      questions: byId("questions"),
      item,
      codebook: this.codebook,
      values: draft?.values ?? item.values,
      onChange: () => {
        byId("problem").hidden = true;
        this.drafts.save(item.id, { values: form.values, seconds: this.#spent(), problem: draft?.problem });
      },
    }));
    Object.assign(form, { version: this.codebook.version, startedAt: this.clock.seconds - (draft?.seconds ?? 0) });
    scrollTo(0, 0);
    form.start();
    if (draft?.problem) this.#complain(draft.problem);
  }

  // What follows is called by the queue.

  changed() {
    const item = this.#revisiting ?? this.queue.items[0];
    if (item !== this.item || !item) this.#show(item);
    const { trouble, state, unsent } = this.queue;
    const offline = trouble && "The server cannot be reached. Your answers are kept here, and will be sent when it is back.";
    byId("rest-text").textContent = offline || RESTING[state](this.#last);
    byId("signed-out").hidden = trouble !== "signed-out";
    const total = this.#last.answered === undefined ? "" : `${this.#last.answered.toLocaleString()} answered`;
    byId("saved").textContent = [total, trouble && unsent.length && `${unsent.length} unsent`].filter(Boolean).join(" · ");
    byId("saved").classList.toggle("unsent", Boolean(trouble && unsent.length));
  }

  async served(data) {
    this.#last = data;
    if (data.version !== this.codebook.version) {
      const fresh = await call("GET", `${this.api}codebook`);
      if (fresh.ok) await this.#useCodebook(fresh.data.codebook);
    }
    const [lease] = this.drafts.refused();
    if (lease && !this.#revisiting) {
      const { ok, status, data: item } = await call("GET", `${this.api}leases/${lease}`);
      if (ok) this.#revisiting = item;
      else if (status === 404) this.drafts.drop(lease);
    }
  }

  /** An item that has gone elsewhere stays on screen if its answer has been begun. */
  keeps(item) {
    return item === this.item && Boolean(this.drafts.get(item.id));
  }

  sent(entry, data) {
    if (data.kept_aside) this.notify("An item went to someone else before your answer arrived. Your answer is kept aside and not counted.");
  }

  refused({ action, lease, body }, problem) {
    if (action === "answer") this.drafts.save(lease, { values: body.values, seconds: body.seconds, problem });
    this.notify(`The server did not accept that: ${problem.detail}`);
  }
}
