import { byId } from "./dom.js";

const timeOf = (moment) => new Date(moment).toLocaleString([], { weekday: "long", hour: "numeric", minute: "2-digit" });
const OFFLINE = "The server cannot be reached. Your answers are kept here, and will be sent when it is back.";
const RESTING = {
  loading: () => "Loading…",
  labelling: () => "Fetching the next item…",
  marking: () => "Fetching the next item…",
  searching: () => "Looking for the next item…",
  done: () => "There is nothing left for you to label. Thank you.",
  quota: () => "You have done your share. Thank you.",
  limit: ({ until }) => `That is enough for one day. Thank you. You can carry on from ${timeOf(until)}.`,
  held: ({ held }) => `Others are holding ${held === 1 ? "the last item" : `the last ${held} items`}. Any that they leave will appear here.`,
  paused: () => "Your labelling is paused. The study's owner can resume it.",
  consent: () => "The study's notice has changed. Open “My limits” to read it and carry on.",
  unqualified: () => "Your answers on the qualifying items were too far from the study's. Thank you for trying. The owner can still let you in.",
};

/** All that the page says about the queue, given the server's last word on it. */
export function drawStatus({ trouble, state, unsent }, last) {
  byId("rest-text").textContent = trouble ? OFFLINE : RESTING[state](last);
  byId("signed-out").hidden = trouble !== "signed-out";
  const total = last.answered !== undefined && `${last.answered.toLocaleString()}${last.quota ? ` of ${last.quota.toLocaleString()}` : ""} answered`;
  const waiting = Boolean(trouble && unsent.length);
  byId("saved").textContent = [total, waiting && `${unsent.length} unsent`].filter(Boolean).join(" · ");
  byId("saved").classList.toggle("unsent", waiting);

  const completion = !unsent.length && last.completion;
  byId("completion").hidden = !completion;
  if (completion) {
    byId("completion").querySelector("strong").textContent = completion.code;
    byId("completion").querySelector("a").href = completion.url;
  }
}

export function drawBanner({ use, state, feedback, message }) {
  const over = use && state === "answered";
  const verdicts = Object.values(feedback?.cells ?? {});
  const score = feedback && `You matched ${verdicts.filter((cell) => cell.right).length} of ${verdicts.length}. ${feedback.text}`;
  const text = {
    practice: over ? score || "Checking…" : "Practice: you will see the expected answer.",
    qualifying: over ? "A qualifying answer cannot be changed." : "Qualifying item: this one is scored.",
    "": {
      answered: "You answered this earlier. Submit to change it, or press S to leave it.",
      returned: `A reviewer asks you to look at this again. Keep your answer if you stand by it. ${message}`,
    }[state],
  }[use];
  Object.assign(byId("banner"), { textContent: text ?? "", hidden: !text });
  byId("submit").textContent = over ? "Continue" : "Submit";
}
