export const byId = (id) => document.getElementById(id);

/** Builds an element. Strings among the children become text, never markup. */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter(Boolean));
  return element;
}

export const keyCap = (key) => key && make("kbd", { ariaHidden: "true" }, key.toUpperCase());

export const isTyping = (event) =>
  event.target.matches?.("textarea, select, input:not([type=radio], [type=checkbox])");
