import { call } from "./api.js";
import { byId, make } from "./dom.js";

/** Opens a dialog with its fields empty, and calls back with them if it is confirmed. */
export function ask(id, confirmed) {
  const dialog = byId(id);
  const form = dialog.querySelector("form");
  form.onsubmit = ({ submitter }) => {
    const fields = Object.fromEntries(new FormData(form));
    // Closed first, since closing gives the focus back to wherever it was.
    dialog.close();
    if (submitter.value) confirmed(fields);
  };
  form.reset();
  dialog.showModal();
}

export async function showHistory(desk) {
  const list = byId("history-list");
  list.textContent = "Loading…";
  byId("history").showModal();
  const { ok, data } = await call("GET", `${desk.api}history`);
  if (!ok) return (list.textContent = data.detail);
  const row = ({ id, excerpt, reason }) =>
    make(
      "button",
      { type: "button", className: "plain", onclick: () => (byId("history").close(), desk.reopen(id)) },
      excerpt || "(no text)",
      reason && make("span", { className: "quiet" }, ` · ${reason}`),
    );
  const part = (title, rows) => (rows.length ? [make("h3", {}, title), ...rows.map(row)] : []);
  const outOf = (limit) => (limit ? ` of ${limit.toLocaleString()}` : "");
  const total = `${data.total.toLocaleString()}${outOf(data.quota)} answered. Today: ${data.minutes_today}${outOf(data.daily_minutes)} minutes.`;
  list.replaceChildren(make("p", {}, total), ...part("Skipped", data.skipped), ...part("Latest answers", data.answered));
}
