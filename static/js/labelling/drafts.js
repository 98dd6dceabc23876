import { call } from "../lib/api.js";
import { BrowserStorage } from "../lib/storage.js";

const SAVE_AFTER_MS = 1500;

/** Unfinished answers, by lease: in the browser at once, and on the server soon after. */
export class Drafts {
  #timers = new Map();

  /** A refusal may mean a pause, or that someone else has signed in, which the screen should show at once. */
  constructor({ api, store }, onRefusal) {
    Object.assign(this, { api, onRefusal, storage: new BrowserStorage(`${store}:draft`) });
  }

  get(lease) {
    return this.storage.get(lease);
  }

  /** A draft has values and seconds, and a problem if the server refused it. */
  save(lease, draft) {
    this.storage.set(lease, draft);
    clearTimeout(this.#timers.get(lease));
    const send = async () => {
      const { status } = await call("PUT", `${this.api}leases/${lease}/draft`, { values: draft.values });
      if (status >= 400) this.onRefusal();
    };
    this.#timers.set(lease, setTimeout(send, SAVE_AFTER_MS));
  }

  drop(lease) {
    clearTimeout(this.#timers.get(lease));
    this.#timers.delete(lease);
    this.storage.remove(lease);
  }

  refused() {
    return this.storage.entries().filter(([, draft]) => draft.problem).map(([lease]) => Number(lease));
  }
}
