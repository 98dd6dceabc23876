import { make } from "../lib/dom.js";

export default function ({ question, change }) {
  const input = make("textarea", { rows: 2, maxLength: 10_000, ariaLabel: question.prompt });
  input.placeholder = "Shift+Enter for a new line, Esc to leave";
  input.oninput = () => change(input.value.toWellFormed() || undefined);
  return {
    input,
    isFreeText: true,
    element: input,
    show: (value = "") => input.value === value || (input.value = value),
    describe: String,
    key: () => false,
  };
}

export const editing = { title: "Free text" };
