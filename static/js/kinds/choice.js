import { oneOf } from "../options.js";

export default ({ question, change }) => oneOf(question.options, change);
