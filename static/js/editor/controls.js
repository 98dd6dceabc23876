import { make } from "../lib/dom.js";

/** Controls that write into the codebook's data. Each tells the page by its ordinary `input` event. */
const labelled = (label, control) => make("label", { className: "field" }, make("span", {}, label), control);

export function text(label, value, set, rows = 0) {
  const control = rows ? make("textarea", { rows }) : make("input", { type: "text" });
  return labelled(label, Object.assign(control, { value: value ?? "", oninput: () => set(control.value.toWellFormed()) }));
}

export const property = (label, part, name, rows) => text(label, part[name], (value) => (part[name] = value), rows);

export const lines = (label, part, name) =>
  text(label, part[name].join("\n"), (value) => (part[name] = value.split("\n").filter((line) => line.trim())), 2);

export function number(label, value, set) {
  const control = make("input", { type: "number", value, oninput: () => set(Number(control.value)) });
  return labelled(label, control);
}

/** `choices` are [value, text]. */
export function pick(label, choices, value, set, disabled = false) {
  const options = choices.map(([choice, name]) => make("option", { selected: choice === value }, name));
  const control = make("select", { disabled, oninput: () => set(choices[control.selectedIndex][0]) }, options);
  return labelled(label, control);
}

export function tick(label, checked, set) {
  const control = make("input", { type: "checkbox", checked, oninput: () => set(control.checked) });
  return make("label", { className: "tick" }, control, ` ${label}`);
}

export const button = (label, onclick, className = "plain") => make("button", { type: "button", className, onclick }, label);
export const row = (...children) => make("div", { className: "row" }, children);
