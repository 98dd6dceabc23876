"""From the key press to the next item's first frame, and the weight of the page's scripts and styles."""

import gzip
import statistics

from tests.benchmarks import _synthetic
from tests.support import browser, cast
from tests.support.site import Site

ITEMS = 100
# Someone working flat out.
PAUSE_MS = 150
TIMER = """() => {
    window.times = [];
    const desk = document.getElementById("desk");
    document.addEventListener("keydown", ({ key, timeStamp }) => {
        const before = desk.dataset.lease;
        const look = () => requestAnimationFrame(() => {
            if (!desk.dataset.lease || desk.dataset.lease === before) look();
            // A task queued from a frame runs once that frame is painted.
            else setTimeout(() => times.push(performance.now() - timeStamp));
        });
        if (key === "Enter") look();
    }, true);
}"""
EVERY_KIND = cast.EXAMPLE + "  - {name: best, kind: preference}\n  - {name: why, kind: text}"


def times(page, person):
    browser.open_desk(page, person)
    page.evaluate(TIMER)
    for count in range(1, ITEMS + 1):
        browser.press(page, "1 Enter")
        page.wait_for_function("(count) => times.length === count", arg=count)
        page.wait_for_timeout(PAUSE_MS)
    browser.expect_answered(page, ITEMS)
    return page.evaluate("times")


def weight(page, person):
    responses = []
    page.on("response", lambda response: responses.append(response))
    browser.open_desk(page, person)
    wanted = [each for each in responses if each.request.resource_type in ("script", "stylesheet")]
    return sum(len(gzip.compress(each.body())) for each in wanted) / 1000


def run():
    plain = cast.study(list(_synthetic.dialogues(10_000)), _synthetic.CODEBOOK, "plain", mode="blind")
    long = cast.study(list(_synthetic.dialogues(20, turns=300)), "unit: turn" + _synthetic.CODEBOOK, "long")
    full = cast.study(cast.dialogues(1), EVERY_KIND, "full")
    found = {}
    with Site.on_this_database() as site, browser.chromium() as chromium:
        for study, measure in [(full, weight), (plain, times), (long, times)]:
            person = cast.Person(study, "A")
            with browser.window(chromium, site.url, person) as page:
                found[study] = measure(page, person)
    return {
        "key_to_next_ms": statistics.median(found[plain]),
        "key_to_next_p95_ms": statistics.quantiles(found[plain], n=20)[-1],
        "key_to_next_300_turns_ms": statistics.median(found[long]),
        "page_kb": found[full],
    }
