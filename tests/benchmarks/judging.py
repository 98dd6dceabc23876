"""A local judge beside one `generate` call for each item, and how far the judge agrees with people."""

import time

import numpy as np
import torch

from annotation.jobs import runner
from annotation.schema import codebook_files
from annotation.studies import setup
from modelserve.judges.verdicts import Judge
from modelserve.llm import local
from modelserve.text import passages
from reviews.trust import summary
from reviews.votes.scope import Scope
from tests.support import cast
from tests.support.data import table
from tests.support.models import SMOL

TIMED, SCORED, LONG = 40, 200, 8
QUESTION = "emotional_reactions"


def side_by_side(study, question):
    """Our side is the whole job, with its database work. Theirs is handed the very same tokens."""
    job = cast.launch(study, "judge", questions=[question], model=SMOL, items="all", name="small")
    began = time.perf_counter()
    runner.wait(job)
    ours, rater, model = time.perf_counter() - began, study.raters.get(), local.load_model(SMOL)

    judge, stored = Judge.from_rater(rater, study), dict(rater.suggestions.values_list("item", "values"))
    matters = judge.subjects(list(passages.cases(list(stored))))
    prompts = [model.chat.prompt(request.messages, "Answer:") for request in judge.requests(matters)]
    points = list(range(judge.question.scale[0], judge.question.scale[1] + 1))
    options, same, began = [model.chat.option(str(point)) for point in points], [], time.perf_counter()
    for matter, prompt in zip(matters, prompts, strict=True):
        # No more tokens than an answer has, which is the least that this way could take.
        written = model.module.generate(
            torch.tensor([prompt]),
            max_new_tokens=len(options[0]),
            prefix_allowed_tokens_fn=lambda _, ids, own=prompt: [
                option[len(ids) - len(own)] for option in options
            ],
            output_logits=True,
            return_dict_in_generate=True,
        )
        best = points[written.logits[-1][0, [option[-1] for option in options]].argmax()]
        same.append(best == stored[matter.case.item][matter.cells[0].key]["value"])
    return (
        (time.perf_counter() - began) / ours,
        float(np.mean(same)),
        len(matters) / ours,
        np.mean(list(map(len, prompts))),
    )


def run():
    # Held throughout, so that neither side pays for loading it.
    model = local.load_model(SMOL)
    model.module.generate(torch.ones(1, 50, dtype=torch.long), max_new_tokens=2)
    rows = list({row["rp_id"]: row for row in table("epitome/emotional-reactions-reddit.csv")}.values())
    rows = [rows[place] for place in np.random.default_rng(0).permutation(len(rows))[:SCORED]]
    study = setup.create(slug="posts", codebook=codebook_files.find("epitome"), mode="blind")
    how = {"name": "people.csv", "questions": {QUESTION: "level"}, "id": "rp_id"}
    cast.load(study, cast.as_csv(rows[:TIMED]), **how)
    speedup, same, rate, tokens = side_by_side(study, QUESTION)

    cast.load(study, cast.as_csv(rows[TIMED:]), **how)
    cast.run(study, "apply-judge", judge="small")
    [kappa] = summary.summarise(Scope(study))["questions"][QUESTION]["judges"]["small"]["kappa"].values()

    long = cast.study(
        codebook="questions: [{name: validating_emotions, kind: rating, scale: [1, 5]}]", slug="long"
    )
    cast.load(long, cast.as_csv(table("lend-an-ear/conversations.csv")[:LONG]), "long.csv")
    return {
        "speedup": speedup,
        "same_label": same,
        "items_per_second": rate,
        "prompt_tokens": float(tokens),
        "speedup_long_dialogues": side_by_side(long, "validating_emotions")[0],
        "kappa": kappa["value"],
        **{f"kappa_{name}": kappa[name] for name in ("low", "high", "n")},
    }
