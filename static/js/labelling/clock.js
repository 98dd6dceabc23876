// Someone may read this long without touching anything. Beyond it, they were away.
const LONGEST_PAUSE_MS = 120_000;

/** Counts the seconds that a person has been at work on this page. */
export class Clock {
  #seconds = 0;
  #last = Date.now();

  constructor(onActivity) {
    for (const name of ["keydown", "pointerdown", "wheel"]) {
      document.addEventListener(name, () => onActivity(this.#tick()), { capture: true, passive: true });
    }
  }

  get seconds() {
    this.#tick();
    return this.#seconds;
  }

  /** Gives the length of the pause that has just ended, in seconds. */
  #tick() {
    const pause = Date.now() - this.#last;
    this.#last += pause;
    this.#seconds += Math.min(Math.max(pause, 0), LONGEST_PAUSE_MS) / 1000;
    return pause / 1000;
  }
}
