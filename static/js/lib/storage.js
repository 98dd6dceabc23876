/** Work that must outlive a reload. Each entry has a key of its own, so that tabs never overwrite another's. */
export class BrowserStorage {
  constructor(name) {
    this.prefix = `congruence:${name}:`;
  }

  get(key) {
    return JSON.parse(localStorage.getItem(this.prefix + key));
  }

  set(key, value) {
    localStorage.setItem(this.prefix + key, JSON.stringify(value));
  }

  remove(key) {
    localStorage.removeItem(this.prefix + key);
  }

  /** Calls back with each value that another tab sets. */
  watch(onSet) {
    addEventListener("storage", ({ key, newValue }) => key?.startsWith(this.prefix) && newValue && onSet(JSON.parse(newValue)));
  }

  /** Entries as [key, value], in the order of their keys. */
  entries() {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(this.prefix));
    return keys.sort().map((key) => [key.slice(this.prefix.length), JSON.parse(localStorage.getItem(key))]);
  }
}
