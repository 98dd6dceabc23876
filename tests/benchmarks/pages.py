"""Every page and API call that can be fetched, on a small study and on large ones of other shapes."""

import statistics
import time

from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotation import sql
from annotation.models import Item
from tests.benchmarks import _synthetic
from tests.support import cast
from tests.test_roles import PATHS, ROUTES, World

OPTIONS = _synthetic.CODEBOOK.replace(
    "[Dismissive", f"[{', '.join(f'Other {n}' for n in range(46))}, Dismissive"
)
# Downloads, which take as long as their size asks.
STREAMED = {"api-export"}


def shapes():
    answered, dialogues = _synthetic.answered, _synthetic.dialogues
    yield "small", answered(dialogues(100)), _synthetic.CODEBOOK
    yield "items_100k", answered(dialogues(100_000)), _synthetic.CODEBOOK
    yield "turns_300", dialogues(333, turns=300, words=20), "unit: turn" + _synthetic.CODEBOOK
    yield "annotators_200", answered(dialogues(5_000), people=200), _synthetic.CODEBOOK
    yield "options_50", answered(dialogues(5_000)), OPTIONS


def fetched(client, url):
    """The first fetch, which finds nothing stored, and the median of three more."""
    seconds = []
    for _ in range(4):
        began = time.perf_counter()
        with CaptureQueriesContext(connection) as queries:
            assert client.get(url).status_code < 500, url
        seconds.append(time.perf_counter() - began)
    return 1000 * seconds[0], 1000 * statistics.median(seconds[1:]), len(queries)


def run():
    world, found, queries = World("plain"), {}, {}
    for shape, records, codebook in shapes():
        world.study = study = _synthetic.study(shape.replace("_", "-"), records, codebook)
        sql.rows("VACUUM ANALYZE")
        item, client = Item.objects.filter(round__study=study).last(), cast.owner(study).client
        own = {
            "item": item.pk,
            "dialogue": item.dialogue_id,
            "member": study.members.first().pk,
            "version": 1,
        }
        timed = {
            name: fetched(client, world.url(name, **own))
            for name, (_, methods, thing) in ROUTES.items()
            if "get" in methods
            and "<slug:slug>" in PATHS[name]
            and thing in (None, *own)
            and name not in STREAMED
        }
        queries = queries or {name: count for name, (*_, count) in timed.items()}
        found |= {
            f"{shape}_routes": len(timed),
            f"{shape}_median_ms": statistics.median(first for first, *_ in timed.values()),
            f"{shape}_over_300_ms": ", ".join(
                f"{name} {first:.0f} then {later:.0f}"
                for name, (first, later, _) in timed.items()
                if max(first, later) > 300
            ),
            f"{shape}_more_queries": ", ".join(
                f"{name} {queries[name]} to {count}"
                for name, (*_, count) in timed.items()
                if count > queries[name] + 3
            ),
        }
    return found
