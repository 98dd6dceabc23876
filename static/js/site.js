import { byId } from "./dom.js";

for (const nav of document.querySelectorAll(".tabs")) {
  const tabs = [...nav.querySelectorAll("a")].filter((tab) => location.pathname.startsWith(tab.pathname));
  tabs.sort((a, b) => b.pathname.length - a.pathname.length)[0]?.setAttribute("aria-current", "page");
}

document.addEventListener("click", async ({ target }) => {
  if (!target.dataset.copy) return;
  const source = byId(target.dataset.copy);
  source.select();
  await navigator.clipboard?.writeText(source.value);
  target.textContent = navigator.clipboard ? "Copied" : "Selected";
});

// An element with data-live="SECONDS" follows the server's page for as long as it keeps that attribute.
async function follow(element) {
  const essence = (node) => node.innerHTML.replace(/name="csrfmiddlewaretoken" value="\w+"/g, "");
  let shown = essence(element);
  while (element.dataset.live) {
    await new Promise((resolve) => setTimeout(resolve, element.dataset.live * 1000));
    if (document.hidden) continue;
    const url = new URL(location.href);
    if (element.dataset.query) url.searchParams.set(element.dataset.query, "");
    const html = await fetch(url).then((response) => response.text()).catch(() => "");
    const fresh = new DOMParser().parseFromString(html, "text/html").getElementById(element.id);
    if (!fresh) continue;
    element.dataset.live = fresh.dataset.live ?? "";
    if (essence(fresh) === shown) continue;
    shown = essence(fresh);
    const folds = () => [...element.querySelectorAll("details")].map((each) => [each.firstElementChild.textContent, each]);
    const before = new Map(folds());
    element.replaceChildren(...fresh.childNodes);
    for (const [title, details] of folds()) details.open = (before.get(title) ?? details).open;
    element.querySelector("[data-starts]")?.click();
  }
}
document.querySelectorAll("[data-live]").forEach(follow);
