import { optionList } from "../lib/options.js";

export default function ({ question, value, change }) {
  const find = (id) => question.options.find((option) => option.id === id);
  return optionList(question.options, "checkbox", (id, advance) => {
    const chosen = value() ?? [];
    if (chosen.includes(id)) change(chosen.filter((other) => other !== id));
    else if (find(id).exclusive) change([id], { advance });
    else change([...chosen.filter((other) => !find(other).exclusive), id]);
  });
}

export const mapOptions = (value, map) => [...new Set(value.map(map))].filter((id) => id !== undefined);

export const editing = { title: "Several options", hasOptions: true, hasExclusiveOptions: true };
