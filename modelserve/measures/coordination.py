"""Linguistic coordination, after Nasir et al. (arXiv 1904.06002). Lower is closer."""

import os
import random
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations, product
from statistics import fmean

from django import forms

from annotation.labels.measures import DialogueResult, Series
from modelserve.measures.base import (
    SEEKER,
    SENTENCE_MODEL,
    SUPPORTER,
    MeasureOperation,
    MeasureRun,
    Utterance,
)
from modelserve.operations.fields import whole
from reviews.statistics.arrays import Floats

WORD = re.compile(r"\w+(?:['\u2019]\w+)?")
# Each of nCLiD's three means is of a seeded sample past this, which takes over 300 turns of each speaker.
MOST_PAIRS = 50_000
# Of a turn. Solving takes the cube of it.
MOST_WORDS = 1_000


class Coordination(MeasureOperation):
    kind, title = "coordination", "Linguistic coordination"
    about = (
        "How closely one speaker's words follow the other's: uCLiD and nCLiD, by the Word Mover's Distance."
    )
    folded_from = "window"

    leader = forms.ChoiceField(
        label="Whose words are followed",
        initial=SEEKER,
        choices=[(SEEKER, "The seeker's"), (SUPPORTER, "The supporter's")],
    )
    window = whole("Later turns to look among", 6, 1, 50)
    encoder = forms.CharField(
        initial=SENTENCE_MODEL, max_length=200, help_text="Its input embeddings are the word vectors."
    )

    @staticmethod
    def measure(work: MeasureRun) -> dict[int, DialogueResult]:
        from threadpoolctl import threadpool_limits

        from modelserve.engine.encoder import Encoder

        how, encoder, found = work.settings, Encoder(work.settings["encoder"]), {}
        work.series += [Series("uCLiD", -1), Series("nCLiD", -1)]
        work.notes.append(
            f"Coordination is with the {how['leader']}'s words, over {how['window']} turns. Lower is closer."
        )
        # The solver lets go of the interpreter's lock.
        with ThreadPoolExecutor(os.cpu_count()) as pool, threadpool_limits(1):
            for talks, report in work.chunks():
                solving = {}
                for talk in sorted(talks, key=lambda talk: -len(talk.turns)):
                    said = [each for each in talk.said if WORD.search(each.text)]
                    rows: dict[str, int] = {}
                    bags = [
                        tuple(
                            rows.setdefault(w, len(rows))
                            for w in WORD.findall(each.text.casefold())[:MOST_WORDS]
                        )
                        for each in said
                    ]
                    vectors = encoder.word_directions(list(rows) or ["none"])
                    solving[talk.dialogue] = pool.submit(
                        coordination, said, bags, vectors, how["leader"], how["window"]
                    )
                for done, (pk, each) in enumerate(solving.items()):
                    report(done / len(solving))
                    found[pk] = each.result()
        return found


def coordination(
    said: Sequence[Utterance], bags: Sequence[tuple[int, ...]], vectors: Floats, leader: str, window: int
) -> DialogueResult:
    from modelserve.learning import word_movers

    first, second = (
        [place for place, each in enumerate(said) if (each.side == leader) is leads]
        for leads in (True, False)
    )
    later = {a: own for a in first if (own := [b for b in second if b > a][:window])}
    if min(len(first), len(second)) < 2 or not later:
        return DialogueResult(reason="too short, since it takes two turns of each speaker")
    among = [
        list(combinations(first, 2)),
        list(combinations(second, 2)),
        [(a, b) for a, b in product(first, second) if b > a],
    ]
    among = [random.Random(0).sample(own, MOST_PAIRS) if len(own) > MOST_PAIRS else own for own in among]
    wanted = [*((a, b) for a, own in later.items() for b in own), *(pair for own in among for pair in own)]
    apart = word_movers.distances(vectors, bags, wanted)
    nearest = [min(apart[a, b] for b in own) for a, own in later.items()]
    found = DialogueResult({"uCLiD": fmean(nearest)})
    found.draw("Word distance", (said[a].turn for a in later), nearest)
    if usual := sum(fmean(map(apart.__getitem__, own)) for own in among):
        found.values["nCLiD"] = found.values["uCLiD"] / usual
    else:
        found.reason = "every turn has the same words, so nCLiD has nothing to divide by"
    return found
