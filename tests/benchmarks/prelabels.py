"""Pre-labelling beside `transformers.pipeline`, and the time from an answer to a re-ranked queue."""

import statistics
import time
from itertools import chain

import numpy as np
import transformers

from annotation.jobs import runner
from annotation.models import Item, Job, Slot
from modelserve.active_learning import prelabels
from modelserve.classifiers import versions
from modelserve.engine import classifier
from modelserve.text.features import Features
from modelserve.training import scheduling
from tests.benchmarks import _synthetic
from tests.support import cast
from tests.support.data import table
from tests.support.site import Remote, Site, until

TRAINED_ON, SCORED, POOL, ANSWERED = 100, 200, 100_000, 1_000
BATCH_SIZES = (1, 4, 16)
CODEBOOK = "questions: [{name: explores, kind: choice, options: [Absent, Present]}]"


def replies():
    """The first to train on are short and balanced, so that a moment's training gives a model that uses both labels."""
    rows = list({row["response_post"]: row for row in table("epitome/explorations-reddit.csv")}.values())
    short = [row for row in rows[SCORED:] if len(row["response_post"]) < 120]
    taught = [
        row
        for wanted in (False, True)
        for row in [r for r in short if (r["level"] != "0") == wanted][: TRAINED_ON // 2]
    ]
    for number, row in enumerate(rows[:SCORED] + taught):
        answer = {
            "annotator": "epitome",
            "question": "explores",
            "value": ["Absent", "Present"][row["level"] != "0"],
        }
        yield cast.dialogue(
            number,
            turns=[{"role": "supporter", "text": row["response_post"]}],
            answers=[answer] * (number >= SCORED),
        )


def speed():
    records = list(replies())
    study = cast.study(records[SCORED:], CODEBOOK, slug="speed", mode="blind")
    rater = study.raters.get(
        pk=runner.wait(scheduling.retrain(study=study, recipe="finetune", epochs=3, rate=1e-4))["raters"][0]
    )
    cast.load(study, records[:SCORED])
    items = [cast.item_numbered(study, number).pk for number in range(SCORED)]
    began = time.perf_counter()
    prelabels.score(rater, items, Features(study))
    ours = time.perf_counter() - began

    texts, seconds = (
        [{"text": "", "text_pair": record["turns"][0]["text"]} for record in records[:SCORED]],
        {},
    )
    options = {
        "truncation": True,
        "max_length": classifier.MAX_TOKENS,
        "top_k": None,
        "function_to_apply": "none",
    }
    with versions.fetched(rater) as folder:
        pipeline = transformers.pipeline("text-classification", str(folder), **options)
        pipeline(texts[:2])
        for size in BATCH_SIZES:
            began = time.perf_counter()
            found = pipeline(texts, batch_size=size)
            seconds[size] = time.perf_counter() - began
    # Their logits go under the version's own thresholds, so that only the arithmetic differs.
    logits = np.array(
        [[each["score"] for each in sorted(row, key=lambda each: each["label"])] for row in found]
    )
    calibration = versions.load_version(rater).calibration
    theirs = calibration.chosen(calibration.probabilities(logits)).argmax(axis=1) + 1
    stored = dict(rater.suggestions.values_list("item", "values"))
    said = np.array([stored[item]["1"]["value"] for item in items])
    study.jobs.update(state=Job.State.CANCELLED)
    study.members.update(answered=0)
    return {
        "speedup": min(seconds.values()) / ours,
        "same_label": float(np.mean(said == theirs)),
        "rarer_label_share": float(min(np.mean(said == 1), np.mean(said == 2))),
        "texts_per_second": SCORED / ours,
        "pipeline_batch_size": min(seconds, key=seconds.get),
    }


def refresh():
    records = _synthetic.dialogues(POOL, words=30)
    first = [next(records) for _ in range(ANSWERED // 2)]
    study = _synthetic.study("pool", chain(_synthetic.answered(first), records), mode="assisted", overlap=1)
    _synthetic.store_features(study, _synthetic.dialogues(POOL, words=30))
    assert Item.objects.filter(round__study=study).count() == POOL
    done, times = study.jobs.filter(kind="train", state=Job.State.DONE), []
    with Site.on_this_database() as site:
        labeller, answers = Remote(site.url, cast.Person(study, "A")), ANSWERED
        until(done.exists, 120)
        for trained in range(1, 6):
            [item], new = labeller.post("queue")["items"], 0
            while new < scheduling.retraining_interval(answers):
                began, new, answers = time.perf_counter(), new + 1, answers + 1
                [item] = labeller.post(f"leases/{item['id']}/answer", values={"1": [1 + new % 4]}, next={})[
                    "items"
                ]
            until(lambda trained=trained: done.count() > trained)
            times.append(time.perf_counter() - began)
    assert study.raters.count() == 6 and Slot.objects.filter(round__study=study, priority__lt=0).exists()
    return {"refresh_s": statistics.median(times), "refresh_worst_s": max(times)}


def run():
    return speed() | refresh()
