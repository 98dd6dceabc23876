import { make } from "./dom.js";

const RECENT_TURNS = 30;

export const replyName = (index) => `Reply ${String.fromCharCode(65 + index)}`;

/** An item's turns and candidates, as a chat. */
export class Conversation {
  constructor(root, item) {
    Object.assign(this, { root, item, turns: [] });
    // With one turn in question, distant context is drawn only when asked for.
    const first = item.focus === null ? 0 : Math.max(item.focus - RECENT_TURNS, 0);
    const earlier = first > 0 && make("button", { type: "button" }, `Show ${first} earlier turns`);
    if (earlier) earlier.onclick = () => earlier.replaceWith(...this.#draw(0, first));
    this.earlier = earlier;
    this.candidates = item.candidates.map((text, index) => bubble(replyName(index), "supporter candidate", text));
    const facts = Object.entries(item.meta).map(([name, value]) => `${name}: ${value}`).join(" · ");
    const parts = [facts && make("p", { className: "quiet facts" }, facts), earlier];
    root.replaceChildren(...parts.filter(Boolean), ...this.#draw(first, item.turns.length), ...this.candidates);
    root.scrollTop = item.focus === null ? 0 : root.scrollHeight;
  }

  #draw(from, to) {
    const numbered = this.item.fields.some((field) => field.turn !== null);
    return this.item.turns.slice(from, to).map(({ role, side, text }, offset) => {
      const name = numbered ? `${role}, turn ${from + offset + 1}` : role;
      return (this.turns[from + offset] = bubble(name, side === "supporter" ? side : "", text));
    });
  }

  /** Marks what a field is about. */
  point(field, { scroll }) {
    const subject = this.candidates[field.candidate] ?? this.turns[field.turn ?? this.item.focus];
    this.pointed?.classList.remove("asked");
    (this.pointed = subject)?.classList.add("asked");
    if (scroll && subject) this.reveal(subject);
  }

  /** Scrolls the conversation alone. On a phone, scrollIntoView would move the page too. */
  reveal(element) {
    const [inner, outer] = [element, this.root].map((box) => box.getBoundingClientRect());
    const down = Math.min(inner.bottom - outer.bottom + 24, inner.top - outer.top - 24);
    this.root.scrollTop += inner.top < outer.top ? inner.top - outer.top - 24 : Math.max(down, 0);
  }

  scroll(direction) {
    if (direction < 0 && !this.root.scrollTop && this.earlier?.isConnected) {
      const height = this.root.scrollHeight;
      this.earlier.click();
      this.root.scrollTop = this.root.scrollHeight - height;
    }
    this.root.scrollTop += direction * this.root.clientHeight * 0.4;
  }

  textOf(turn) {
    return this.turns[turn].lastChild;
  }
}

function bubble(name, classes, text) {
  const body = make("div", { className: "bubble", dir: "auto" }, text);
  return make("div", { className: `turn ${classes}` }, make("div", { className: "who" }, name), body);
}
