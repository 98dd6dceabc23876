import { call } from "./api.js";
import { Shelf } from "./shelf.js";

const ON_HAND = 3;
const RETRY_MS = [500, 1000, 2000, 4000];
const POLL_MS = 10_000;

/**
 * The items on hand and the answers not yet sent. Requests go out one at a time, oldest first, and an
 * answer leaves the browser's storage only once the server has it. The listener is told of:
 * changed(), served(data), sent(entry, data) and refused(entry, data).
 */
export class Queue {
  items = [];
  state = "loading";
  trouble = null;
  #failures = 0;
  #busy = false;
  #again = false;
  #timer;

  constructor({ api, store }, listener) {
    Object.assign(this, { api, store, listener, outbox: new Shelf(`${store}:outbox`) });
  }

  get unsent() {
    return this.outbox.entries().map(([, entry]) => entry);
  }

  /** Leases that have been dealt with here, though the server may not know it yet. */
  get #finished() {
    return this.unsent.filter((entry) => entry.action !== "note").map((entry) => entry.lease);
  }

  send(action, lease, body) {
    const token = crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
    this.outbox.set(`${Date.now()}:${token}`, { action, lease, body: { ...body, token } });
    if (action !== "note") this.items = this.items.filter((item) => item.id !== lease);
    this.sync();
  }

  async sync() {
    this.#again = true;
    if (this.#busy) return;
    this.#busy = true;
    clearTimeout(this.#timer);
    try {
      do {
        this.#again = false;
        await this.#step();
        this.listener.changed();
      } while (!this.trouble && (this.#again || this.unsent.length || this.state === "searching"));
    } finally {
      this.#busy = false;
      this.#failures = this.trouble ? this.#failures + 1 : 0;
      const wait = this.trouble ? (RETRY_MS[this.#failures - 1] ?? RETRY_MS.at(-1)) : POLL_MS;
      if (this.trouble || !this.items.length) this.#timer = setTimeout(() => this.sync(), wait);
    }
  }

  async #step() {
    const [key, entry] = this.outbox.entries()[0] ?? [];
    const holding = this.items.map((item) => item.id);
    const next = { want: ON_HAND, holding, unsent: this.#finished };
    const { ok, status, data } = entry
      ? await call("POST", `${this.api}leases/${entry.lease}/${entry.action}`, { ...entry.body, next })
      : await call("POST", `${this.api}queue`, next);
    const final = entry && (status === 400 || (status === 404 && (await this.#isOwnSession())));
    this.trouble = ok || final ? null : [401, 403, 404].includes(status) ? "signed-out" : "offline";
    if (final) {
      this.listener.refused(entry, data);
      this.#again = true;
    }
    if (entry && !this.trouble) this.outbox.remove(key);
    if (!ok) return;
    if (entry) await this.listener.sent(entry, data);
    await this.listener.served(data);
    const known = new Set([...this.items.map((item) => item.id), ...this.#finished]);
    this.items = [
      ...this.items.filter((item) => !data.lost.includes(item.id) || this.listener.keeps(item)),
      // Until the server knows what cannot be read, it may send more of the same.
      ...data.items.filter((item) => !known.has(item.id) && !this.unsent.some((each) => each.body.cannot_read)),
    ];
    this.state = data.state;
  }

  /** A missing item is gone for good only if the one who answered is still the one signed in. */
  async #isOwnSession() {
    return (await call("GET", `${this.api}codebook`)).data.store === this.store;
  }
}
