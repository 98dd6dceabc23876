import { byId, make } from "../lib/dom.js";
import { KEYS } from "../lib/options.js";
import { BrowserStorage } from "../lib/storage.js";

const layoutOf = (codebook) =>
  Object.fromEntries(Object.entries(codebook.questions).map(([id, { options, scale }]) => [id, { options: options.map(({ id }) => id), scale }]));

/** Tells an annotator when the codebook differs from the one that they last labelled under, in this browser. */
export class CodebookChanges {
  constructor({ store }, tell) {
    Object.assign(this, { tell, storage: new BrowserStorage(`${store}:codebook`) });
  }

  /** Called as each item comes up. A key that now gives another answer stops the work until that is read. */
  check(codebook) {
    // This tab may still have had an older version on screen after another tab saw the new one.
    const last = this.last ?? this.storage.get("last");
    if (last?.version === codebook.version) return void (this.last = last);
    this.storage.set("last", (this.last = { version: codebook.version, questions: layoutOf(codebook) }));
    if (!last) return;
    const moved = Object.entries(codebook.questions).flatMap(([id, question]) => movedKeys(question, last.questions[id]));
    if (!moved.length) return this.tell("The codebook has changed. Read the questions again, and the guidelines (G).");
    byId("moved-keys").replaceChildren(...moved.map((text) => make("li", {}, text)));
    byId("changed").showModal();
  }
}

function movedKeys({ prompt, options, scale }, before) {
  if (!before) return [];
  if (String(before.scale) !== String(scale)) return [`${prompt}\nThe scale now runs from ${scale[0]} to ${scale[1]}.`];
  const moved = before.options.slice(0, KEYS.length).flatMap((id, place) => {
    const now = options[place];
    return now?.id === id ? [] : [`${KEYS[place].toUpperCase()} is ${now ? `now ${now.name}` : "no longer used"}`];
  });
  return moved.length ? [`${prompt}\n${moved.join(", ")}.`] : [];
}
