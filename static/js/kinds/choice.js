import { oneOf } from "../lib/options.js";

export default ({ question, change }) => oneOf(question.options, change);

export const mapOptions = (value, map) => map(value);

export const editing = { title: "One option", hasOptions: true };
