import { call } from "./api.js";
import { Breaks } from "./breaks.js";
import { Clock } from "./clock.js";
import { byId } from "./dom.js";
import { Drafts } from "./drafts.js";
import { Form, loadKinds } from "./form.js";
import { drawGuidelines } from "./guidelines.js";
import { Queue } from "./queue.js";
import { drawBanner, drawStatus } from "./status.js";

const RENEW_MS = 60_000;

/** Decides which item is on screen, and what becomes of the answer to it. */
export class Desk {
  form = null;
  // An earlier item that is open in place of the head of the queue.
  #revisiting = null;
  #trail = [];
  #last = {};
  #syncedAt = 0;
  #warning = false;

  constructor(setup) {
    Object.assign(this, { api: setup.api, codebook: setup.codebook });
    this.queue = new Queue(setup, this);
    this.drafts = new Drafts(setup);
    this.breaks = new Breaks(setup);
    this.clock = new Clock(() => {
      this.breaks.noteActivity();
      if (Date.now() - this.#syncedAt > RENEW_MS) this.sync();
    });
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
    if (item.use && item.state === "answered") return this.revisit(null);
    const missing = form.missing();
    if (missing) return this.#complain({ detail: `“${missing.question.prompt}” needs an answer.`, key: missing.key });
    const values = form.answer();
    this.#finish("answer", { values, seconds: this.#spent(), version: form.version }, { ...item, values, state: "answered" });
  }

  skip(reason = "") {
    const { item } = this;
    this.#finish("skip", { reason }, { ...item, values: this.form.values, state: "skipped" });
  }

  /** The items on hand may be from the same dialogue, so they go too, until the server has sorted them. */
  decline() {
    const { id } = this.item;
    this.#trail = [];
    this.drafts.drop(id);
    this.queue.items = [];
    this.queue.send("skip", id, { cannot_read: true });
    this.revisit(null);
    this.notify("That's all right. You will not see it again, and it does not count against you.");
  }

  note({ kind, text }) {
    this.queue.send("note", this.item.id, { kind, text: text.toWellFormed() });
    this.notify(kind === "risk" ? "Thank you. The study's owner is being told. Take a break if you need one." : "Noted.");
  }

  async back() {
    const place = this.#trail.findIndex((item) => item.id === this.#revisiting?.id);
    const earlier = place < 0 ? this.#trail.at(-1) : this.#trail[place - 1];
    if (earlier) return this.revisit(earlier);
    // What came before this page was opened.
    const { answered = [] } = (await call("GET", `${this.api}history`)).data;
    const older = answered.find(({ id }) => !this.#trail.some((item) => item.id === id));
    if (older) this.#trail.unshift(...[await this.reopen(older.id)].filter(Boolean));
    else this.notify("There is no earlier item.");
  }

  /** Opens an answered item, or takes a skipped one back. */
  async reopen(lease) {
    const { ok, data } = await call("POST", `${this.api}leases/${lease}`);
    if (!ok) return this.notify(data.detail);
    this.revisit(data);
    return data;
  }

  revisit(item) {
    this.#revisiting = item;
    this.changed();
  }

  /** Goes with the next answer. */
  notify(text) {
    this.#warning = false;
    byId("notice").firstChild.textContent = text;
    byId("notice").hidden = !text;
  }

  /** Stays until it is closed. */
  warn(text) {
    this.notify(text);
    this.#warning = true;
  }

  #finish(action, body, finished) {
    this.#syncedAt = Date.now();
    this.queue.send(action, finished.id, body);
    this.drafts.drop(finished.id);
    const place = this.#trail.findIndex((item) => item.id === finished.id);
    this.#trail = place < 0 ? [...this.#trail.slice(-49), finished] : this.#trail.with(place, finished);
    if (!this.#warning) this.notify("");
    this.revisit(action === "answer" && finished.use === "practice" ? finished : null);
    if (this.breaks.due()) byId("break").showModal();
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
    drawBanner(item);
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
    drawStatus(this.queue, this.#last);
  }

  async served(data) {
    this.#last = data;
    if (data.version !== this.codebook.version) {
      const fresh = await call("GET", `${this.api}codebook`);
      if (fresh.ok) {
        await this.#useCodebook(fresh.data.codebook);
        // Items loaded ahead have the old questions, so they are fetched again.
        this.queue.items = this.queue.items.filter((item) => item === this.item);
        this.sync();
      }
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

  async sent({ action, lease }, data) {
    if (action === "answer" && this.#revisiting?.id === lease && this.#revisiting.use) {
      const marked = await call("GET", `${this.api}leases/${lease}`);
      if (marked.ok) this.#trail = this.#trail.map((item) => (item.id === lease ? marked.data : item));
      if (marked.ok && this.#revisiting?.id === lease) this.#revisiting = marked.data;
    }
    if (data.kept_aside) this.warn("An item went to someone else before your answer arrived. Your answer is kept aside and not counted.");
  }

  refused({ action, lease, body }, problem) {
    if (action === "answer") this.drafts.save(lease, { values: body.values, seconds: body.seconds, problem });
    this.warn(`The server did not accept that: ${problem.detail}`);
  }
}
