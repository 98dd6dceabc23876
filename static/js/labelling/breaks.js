import { BrowserStorage } from "../lib/storage.js";

const BREAK_MS = 5 * 60_000;

/** Knows how long a person has worked without a break, across reloads and tabs. */
export class Breaks {
  constructor({ store, break_minutes }) {
    Object.assign(this, { storage: new BrowserStorage(`${store}:break`), longest: break_minutes * 60_000 });
  }

  noteActivity() {
    const now = Date.now();
    const { began, last } = this.storage.get("stint") ?? {};
    this.storage.set("stint", { began: now - last < BREAK_MS ? began : now, last: now });
  }

  /** True once for each stint. */
  due() {
    const { began, last } = this.storage.get("stint") ?? {};
    const due = this.longest > 0 && last - began >= this.longest;
    if (due) this.storage.remove("stint");
    return due;
  }
}
