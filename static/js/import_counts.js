import { byId, make } from "./lib/dom.js";

const POLL_MS = 1_000;
const note = byId("counting");
const form = byId("mapping");

let isEdited = false;
form.addEventListener("input", () => {
  isEdited = true;
});

async function isCounting() {
  const response = await fetch(note.dataset.job).catch(() => null);
  if (!response) return true;
  if (!response.ok) return false;
  const { state, progress } = await response.json();
  if (progress) note.querySelector("progress").value = progress;
  return state === "queued" || state === "running";
}

do await new Promise((resolve) => setTimeout(resolve, POLL_MS));
while (await isCounting());

// The server shows the count with the preview. Someone who is changing the plan is not interrupted for it.
if (isEdited) note.replaceChildren(make("p", {}, "Update the preview to see the counts for your changes."));
else form.requestSubmit();
