"""How well each model, and people, name the feelings of a masked set."""

from collections.abc import Iterator
from urllib.parse import urlencode

import numpy as np
from django.urls import reverse

from annotation.core.formatting import counted, figure
from annotation.db import sql
from annotation.models import Study
from reviews.emotion_naming import lexicon, masked_sets
from reviews.emotion_naming.scores import Guess, Scores
from reviews.figures import blocks as make
from reviews.figures import charts
from reviews.figures.blocks import Block
from reviews.figures.cache import computation
from reviews.figures.charts import Point
from reviews.findings.sample import Sample
from reviews.statistics import rates
from reviews.votes.scope import Scope

PEOPLE, CONFUSIONS = "People", 10
BLANKS = 'SELECT "group", meta ->> %s FROM annotation_dialogue WHERE study_id = %s AND meta ? %s'
GUESSES = """SELECT d."group", d.meta ->> %(word)s, {} FROM {} x
             JOIN annotation_item i ON i.id = x.item_id JOIN annotation_dialogue d ON d.id = i.dialogue_id
             WHERE i.round_id = %(round)s AND d.meta ? %(word)s AND {}"""
OF_RATER = GUESSES.format(
    """x."values" -> %(key)s -> 'value' #>> '{}'""", "annotation_suggestion", "x.rater_id = %(rater)s"
)
# Whoever was first asked which of two words fits has seen the writer's.
OF_PEOPLE = GUESSES.format(
    "x.clean_values ->> %(key)s",
    "annotation_answer",
    """x.slot_id IS NOT NULL AND x.clean_values ? %(key)s AND NOT EXISTS (
           SELECT FROM annotation_item other JOIN annotation_lease l ON l.item_id = other.id
               AND l.member_id = x.member_id
           WHERE other.dialogue_id = d.id AND other.id <> i.id AND l.leased_at < x.created_at)""",
)


def scores(study: Study, words: lexicon.Lexicon) -> dict[str, Scores]:
    """By rater, and for people together."""
    params = {
        "word": masked_sets.WORD,
        "key": str(masked_sets.FEELING),
        "round": study.rounds.get(number=1).pk,
    }
    rows = {
        r.label: sql.rows(OF_RATER, params | {"rater": r.pk})
        for r in study.raters.filter(question=masked_sets.FEELING).order_by("pk")
    }
    rows[PEOPLE] = sql.rows(OF_PEOPLE, params)
    return {
        name: Scores(
            [Guess(group, written, masked_sets.word_in(text or "")) for group, written, text in own], words
        )
        for name, own in rows.items()
        if own
    }


@computation("feelings", reads_every_dialogue=lambda study: True)
def blocks(scope: Scope) -> list[Block]:
    study = scope.study
    if (measure := masked_sets.measure_of(study)) is None:
        return []
    words = measure.settings.get("lexicon") or lexicon.built_in()
    blanks, found = sql.rows(BLANKS, [masked_sets.WORD, study.pk, masked_sets.WORD]), scores(study, words)
    coverage = rates.rate(
        np.array([1.0 * (word in words) for _, word in blanks]), np.array([group for group, _ in blanks])
    )
    about = make.text(
        f"The set has {counted(len(blanks), 'blank')}. "
        f"The lexicon is {measure.settings.get('lexicon_name', 'the built-in, model-labelled one')}, "
        f"and has {figure(coverage, '.0%')} of the writers' words.",
        "quiet",
    )
    if not found:
        return [make.text("Run a model, or have annotators fill the blanks under Label.", "lead"), about]
    details = [block for name, own in found.items() for block in _details(study, name, own)]
    return [*_headline(found), about, *_preferences(study), *details]


def _headline(found: dict[str, Scores]) -> Iterator[Block]:
    figures = {name: own.headline() for name, own in found.items()}
    best = max(figures, key=lambda name: figures[name]["AccL"].value or 0)
    yield make.text(
        f"{best} gave the writer's very word most often: {figure(figures[best]['AccL'], '.1%')}.", "lead"
    )
    dots = [
        (f"{name}: {key}", Point(x, own[key].value or 0, own[key].low, own[key].high))
        for x, (name, own) in enumerate(figures.items())
        for key in ("AccL", "AccV", "F1V")
        if own[key].value is not None
    ]
    yield make.chart(title := "Accuracy by word and by dimensions", charts.dots(title, dots, "g", (0, 1)))
    note = (
        "AccL is the same word, and AccV the same ten dimensions; an unreadable reply is wrong. "
        "F1V is the overlap of dimensions, "
        "over readable replies. Two different words that the lexicon lacks do not match, "
        "though they do in the original code."
    )
    rows = [[name, *(make.estimate(each, ".3f") for each in own.values())] for name, own in figures.items()]
    yield make.table("Scores", ["", *figures[best]], rows, note)


def _preferences(study: Study) -> Iterator[Block]:
    for round in study.rounds.filter(number__gt=1):
        scope = Scope(study, round=round.name)
        if len(votes := scope.loaded[masked_sets.BETTER]):
            sample = Sample(scope, votes)
            cells = [make.estimate(sample.rate(outcome), ".0%") for outcome in sample.outcomes]
            header = ["", *(outcome.name for outcome in sample.outcomes)]
            yield make.table(
                f"Which word fits better: {round.name}",
                header,
                [["Share", *cells]],
                "Blind, where the two differ.",
            )


def _details(study: Study, name: str, own: Scores) -> Iterator[Block]:
    yield make.heading(name)
    browse = reverse("browse", args=[study.slug])
    rows = [
        [
            written,
            word,
            make.count(count, f"{browse}?{urlencode({'field': masked_sets.WORD, 'value': written})}"),
        ]
        for (written, word), count in own.confusions().most_common(CONFUSIONS)
    ]
    yield make.table(f"Commonest confusions of {name}", ["The writer's word", "The guess", "Times"], rows)
    rows = [
        [dimension, *(make.estimate(each, ".0%") for each in both)]
        for dimension, both in own.errors().items()
    ]
    yield make.table(
        f"Errors of {name} by dimension",
        ["", "Missed", "Added"],
        rows,
        "Where the lexicon has both words.",
        folded=True,
    )
