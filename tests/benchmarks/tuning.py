"""Each recipe on SmolLM2-135M-Instruct and real posts, scored on prompts that it never trained on.

BENCHMARK_RECIPES names some of muffin, sft, dpo and emotion-reward, to run only those.
"""

import json
import os
import re
from functools import cache

import numpy as np

from annotation.core.text import draw
from annotation.jobs import runner
from annotation.schema import codebook_files
from annotation.studies import setup
from modelserve.responders.evaluation.rate_changes import Comparison
from modelserve.responders.simulation.page import figures
from modelserve.training import scheduling
from reviews.statistics.jackknife import Jackknife
from tests.support import cast
from tests.support.data import DATA, table
from tests.support.models import SMOL

HELD_OUT, SHORT_POST = 120, 240
FOR_EACH_RATER = 700
BASE = {"model": SMOL, "system": "Reply supportively.", "context": SHORT_POST, "max_tokens": 32}


@cache
def epitome():
    """Three parts with no post in common: one for each set of raters, and one for the responder's prompts."""
    explores = {row["rp_id"]: row["level"] for row in table("epitome/explorations-reddit.csv")}
    rows = {
        row["rp_id"]: row | {"explores": explores[row["rp_id"]]}
        for row in table("epitome/emotional-reactions-reddit.csv")
    }
    rows = sorted(rows.values(), key=lambda row: draw("order", row["rp_id"]))
    return [[row for row in rows if int(3 * draw("part", row["sp_id"])) == part] for part in range(3)]


def exchange(key, post, reply, reference=False, **labels):
    turns = [{"role": "seeker", "text": post[-SHORT_POST:]}, {"role": "supporter", "text": reply}]
    answers = [{"annotator": "data set", "question": name, "value": value} for name, value in labels.items()]
    return {"id": key, "turns": turns, "answers": answers, "reference": reference}


def new_study(slug, records):
    data = codebook_files.find("muffin").stored
    data["questions"].append({"name": "reaction", "kind": "rating", "about": "reply", "scale": [0, 2]})
    study = setup.create(slug=slug, codebook=codebook_files.from_data(data), mode="blind")
    cast.load(study, records)
    return study


@cache
def raters(part):
    """Stand-ins for the facets. No empathy: EPITOME's raters saw neither a reaction nor an exploration. Non-adherent:
    AnnoMI's raters saw advice. Incoherent: another seeker's post stands where the reply should."""
    rows, records = epitome()[part][:FOR_EACH_RATER], []
    for number, row in enumerate(rows):
        empathy = ["None", "Weak", "Strong"][max(int(row["level"]), int(row["explores"]))]
        labels = {"empathy": empathy, "reaction": int(row["level"]), "coherence": "Yes"}
        records.append(exchange(row["rp_id"], row["seeker_post"], row["response_post"], **labels))
        if number % 3 == 0:
            records.append(
                exchange(
                    f"swapped {number}",
                    row["seeker_post"],
                    rows[number - 1]["seeker_post"][:SHORT_POST],
                    coherence="No",
                )
            )
    turns = {(row["transcript_id"], row["utterance_id"]): row for row in table("annomi/AnnoMI-full.csv")}
    for (transcript, turn), row in turns.items():
        advises, before = (
            row["therapist_input_subtype"] == "advice",
            turns.get((transcript, str(int(turn) - 1))),
        )
        fits = (
            row["interlocutor"] == "therapist"
            and before
            and int(transcript) % 2 == part
            and len(row["utterance_text"]) > 40
        )
        if fits and (advises or draw(transcript, turn) < 0.25):
            skill = "Non-adherent" if advises else "Other"
            records.append(
                exchange(f"{transcript} {turn}", before["utterance_text"], row["utterance_text"], skill=skill)
            )
    study = new_study(f"raters-{part}", records)
    runner.wait(scheduling.retrain(study=study))
    study.jobs.update(state="cancelled")
    return {question.name: f"{study.slug}:{question.name}:1" for question in study.codebook.questions}


@cache
def prompts():
    posts = [
        row
        for row in {row["sp_id"]: row for row in epitome()[2]}.values()
        if 40 <= len(row["seeker_post"]) <= SHORT_POST
    ]
    # Muffin's settings were chosen on the first half of the reference prompts, so it is scored on the second.
    study = new_study(
        "prompts",
        [
            exchange(row["sp_id"], row["seeker_post"], row["response_post"], n < 2 * HELD_OUT)
            | {"meta": {"half": n // HELD_OUT + 1}}
            for n, row in enumerate(posts)
        ],
    )
    cast.run(study, "responder", name="base", **BASE)
    return study


def flat(name, estimate):
    fields = estimate if isinstance(estimate, dict) else vars(estimate)
    return {name: fields["value"]} | {f"{name}_{end}": fields[end] for end in ("low", "high")}


def compared(before, after, half, *questions):
    scorers = [raters(1)[name] for name in questions]
    job = cast.run(
        prompts(), "compare", before=before, after=after, raters=scorers, field="half", value=half
    )["job"]
    return {each.name: each for each in Comparison(job).changes()}, {
        name: own for name, *own in job.result["wording"]
    }


def muffin():
    facets = ("empathy", "skill", "coherence")
    taught_by = [raters(0)[name] for name in facets]
    cast.run(prompts(), "muffin", responder="base", name="muffin", raters=taught_by, size=80, rate=1e-3)
    changes, wording = compared("base", "muffin", "2", *facets)
    said = changes["Unhelpful"].machine_scores
    total = said.sum(axis=0)
    ratio = Jackknife(total[1] / total[0], (total[1] - said[:, 1]) / (total[0] - said[:, 0]))
    return {
        **flat("muffin_unhelpful_ratio", ratio.estimate(np.arange(len(said)))),
        "muffin_n": len(said),
        **{
            f"muffin_{key}_{side}": getattr(changes[name], side).value
            for key, name in [
                ("unhelpful", "Unhelpful"),
                *zip(facets, ["empathy: None", "skill: Non-adherent", "coherence: No"], strict=True),
            ]
            for side in ("before", "after")
        },
        **{
            f"muffin_{key}_{side}": wording[name][place]["value"]
            for key, name in [
                ("distinct_2", "Distinct-2"),
                ("perplexity", "Perplexity"),
                ("words", "Words in a reply"),
            ]
            for place, side in enumerate(("before", "after"))
        },
    }


def sft():
    unseen = set(prompts().dialogues.filter(meta__half=1).values_list("key", flat=True))
    rows = [row for row in epitome()[0] + epitome()[2] if row["sp_id"] not in unseen]
    study = new_study(
        "levels",
        [exchange(r["rp_id"], r["seeker_post"], r["response_post"], reaction=int(r["level"])) for r in rows],
    )
    for name, level in [("weak", 1), ("strong", 2)]:
        cast.run(
            study,
            "sft",
            responder="prompts:base",
            name=name,
            labels=[f"reaction={level}"],
            size=96,
            epochs=1,
            rate=2e-3,
        )
    changes = compared("levels:weak", "levels:strong", "1", "reaction")[0]
    return {
        **flat("sft_strong_shift", (strong := changes["reaction: 2"]).difference),
        "sft_strong_rate_weak": strong.before.value,
        "sft_strong_rate_strong": strong.after.value,
        **flat("sft_mean_shift", changes["reaction: Mean"].difference),
        "sft_n": strong.after.n,
    }


def dpo():
    sides = [json.loads((DATA / f"ahabench/llama_{side}.json").read_text()) for side in ("before", "after")]
    records = [
        {
            "turns": [{"role": "seeker", "text": both[0]["query"]}],
            "candidates": [
                {"source": side, "text": each["response"]}
                for side, each in zip(("before", "after"), both, strict=True)
            ],
            "suggestions": [
                {
                    "rater": "theirs",
                    "question": "score",
                    "candidate": place,
                    "value": re.findall(r"Rating:\W*(\d)", each["rating"])[-1],
                }
                for place, each in enumerate(both)
            ],
        }
        for both in zip(*sides, strict=True)
    ]
    study = setup.create(slug="pairs", codebook=codebook_files.find("affective-hallucination"))
    cast.load(study, records)
    cast.run(study, "responder", name="base", **BASE | {"context": 100, "max_tokens": 64})
    found = cast.run(
        study,
        "dpo",
        responder="base",
        name="dpo",
        rater="theirs",
        weights="score=1",
        size=128,
        epochs=1,
        rate=5e-4,
    )
    return flat("dpo_pair_accuracy", found["pair_accuracy"]) | {"dpo_n": found["pair_accuracy"]["n"]}


def emotion_reward():
    study, talk = cast.study(slug="talks"), {"seeker": "base", "rounds": 2}
    cast.run(study, "responder", name="base", **BASE | {"context": 2_000})
    cast.run(study, "emotion-reward", responder="base", name="tuned", epochs=1, rate=1e-3, **talk)
    found = figures(
        cast.run(study, "simulate", responders=["base", "tuned"], part="held-out", count=4, **talk)["job"]
    )
    emotions = flat("reward_before", found["base"].emotions[-1]) | flat(
        "reward_after", found["tuned"].emotions[-1]
    )
    return {
        name: value and value / 100
        for name, value in (emotions | flat("reward_gain", found["tuned"].gain)).items()
    }


def run():
    parts = {"muffin": muffin, "sft": sft, "dpo": dpo, "emotion-reward": emotion_reward}
    found = {}
    for name in os.environ.get("BENCHMARK_RECIPES", ",".join(parts)).split(","):
        found |= parts[name]()
        print(found, flush=True)
    return found
