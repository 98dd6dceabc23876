import { byId } from "./dom.js";

const TIMEOUT_MS = 20_000;
// All tabs share one sign-in, so each request says whom its page was made for.
const { user } = JSON.parse(byId("setup").textContent);

/** Never throws: a request that got no answer has status 0. */
export async function call(method, url, body, { keepalive = false } = {}) {
  // Read each time, because signing in again changes it.
  const token = document.cookie.match(/congruence_csrf=(\w+)/)?.[1] ?? "";
  try {
    const response = await fetch(url, {
      method,
      headers: { "Content-Type": "application/json", "X-CSRFToken": token, "Congruence-User": user },
      keepalive,
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const data = response.status === 204 ? {} : await response.json();
    return { ok: response.ok, status: response.status, data };
  } catch {
    return { ok: false, status: 0, data: { detail: "The server cannot be reached just now." } };
  }
}
