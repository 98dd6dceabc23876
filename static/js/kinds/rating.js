import { make } from "../lib/dom.js";
import { KEYS, oneOf } from "../lib/options.js";

export default function ({ question, change }) {
  const [low, high] = question.scale;
  if (high - low >= KEYS.length) return typed(question, change);
  // A point is its own key wherever the scale allows.
  const ownKeys = low >= 0 && high <= 10 && high - low < 10;
  const points = Array.from({ length: high - low + 1 }, (_, index) => {
    const [id, anchor] = [low + index, question.anchors[low + index]];
    const key = ownKeys ? String(id % 10) : undefined;
    const capped = key === String(id);
    const name = [!capped && String(id), anchor].filter(Boolean).join(" · ");
    return { id, key, capped, name, short: String(id), anchored: anchor?.length > 24 };
  });
  return oneOf(points, change);
}

function typed({ prompt, scale: [min, max], anchors }, change) {
  const input = make("input", { type: "number", min, max, ariaLabel: prompt });
  input.oninput = () => change(input.value === "" ? undefined : Number(input.value));
  const hint = [`${min} to ${max}`, ...Object.entries(anchors).map(([point, text]) => `${point}: ${text}`)].join(" · ");
  return {
    input,
    element: make("div", {}, input, make("p", { className: "quiet" }, hint)),
    show: (value) => document.activeElement === input || (input.value = value ?? ""),
    describe: String,
    key: () => false,
  };
}

export const editing = { title: "Rating", scale: [1, 5] };
