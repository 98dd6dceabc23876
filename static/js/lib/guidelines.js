import { make } from "./dom.js";
import { meaningOf } from "./options.js";

/** The guidelines, then what every option and anchor means. */
export function drawGuidelines(root, codebook) {
  // The server renders the Markdown with raw HTML turned off.
  const prose = make("div", { innerHTML: codebook.guidelines });
  const questions = Object.values(codebook.questions).flatMap((question) => {
    const terms = [...question.options.map((option) => [option.name, meaningOf(option)]), ...Object.entries(question.anchors)];
    const rows = terms.flatMap(([term, meaning]) => [make("dt", {}, term), make("dd", {}, meaning)]);
    return rows.length ? [make("h3", {}, question.prompt), make("dl", {}, rows)] : [];
  });
  root.replaceChildren(make("h2", {}, "Guidelines"), prose, ...questions);
}
