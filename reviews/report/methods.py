"""A methods paragraph, and a table of what was skipped, filled in from what the study did."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from django.db.models import Count, Q

from annotation.core.formatting import counted
from annotation.db import sql
from annotation.models import Answer, Lease
from annotation.queue import checks
from reviews.figures import blocks as make
from reviews.figures.blocks import Block
from reviews.votes.scope import Scope
from reviews.votes.strata import ANSWER, VERSION

ITEMS = """
SELECT i.id, i.dialogue_id, d.reference::int, coalesce(a.answers, 0), coalesce(l.skipped, 0)
FROM annotation_item i JOIN annotation_dialogue d ON d.id = i.dialogue_id
LEFT JOIN (SELECT item_id, count(*) AS answers FROM annotation_slot
           WHERE round_id = %(round)s AND member_id IS NOT NULL AND expires_at IS NULL GROUP BY 1) a ON a.item_id = i.id
LEFT JOIN (SELECT item_id, count(*) AS skipped FROM annotation_lease
           WHERE member_id = ANY(%(members)s) AND state = 'skipped' GROUP BY 1) l ON l.item_id = i.id
WHERE i.round_id = %(round)s
"""
STATISTICS = (
    "Agreement is given as Krippendorff's alpha, Cohen's and Fleiss' kappa and Gwet's AC, "
    "and decisions never enter it. "
    "All intervals are 95% score intervals that allow for items which share a dialogue. Tests are two-sided, and "
    "corrected by Holm's method within each table."
)


def blocks(scope: Scope) -> Iterator[Block]:
    found = sql.rows(ITEMS, {"round": scope.chosen_round.pk, "members": list(scope.names)})
    item, dialogue, reference, answers, skipped = np.array(found, dtype=np.int64).reshape(-1, 5).T
    study, round = scope.study, scope.chosen_round
    totals = Answer.objects.filter(item__round=round, slot__isnull=False).aggregate(
        people=Count("member", distinct=True),
        clean=Count("pk", filter=~Q(clean_values={})),
        imported=Count("pk", filter=Q(imported=True)),
        ties=Count("pk", filter=Q(slot__tiebreak=True)),
    )
    answered = answers > 0
    sentences = [
        "A language model wrote this sample study's texts, and two of its annotators are simulated."
        * study.is_sample,
        f"{counted(totals['people'], 'annotator')} gave {counted(int(answers.sum()), 'answer')} on "
        f"{answered.sum():,} of "
        f"{counted(len(item), 'item')}, from {counted(len(np.unique(dialogue[answered])), 'dialogue')}.",
        f"The dialogues were {round.sampling}." * bool(round.sampling),
        f"The planned overlap was {round.overlap}, "
        f"and {counted(int((answers > 1).sum()), 'item')} had two answers or more.",
        f"Of the answers, {totals['imported']:,} were imported from files, "
        "so how they were collected is not recorded here. They count as clean unless the file said otherwise."
        if totals["imported"]
        else "",
        "Annotators here did not see each other's answers or the source of a reply."
        * bool(answers.sum() > totals["imported"]),
        *_checks(scope),
        f"A hash with seed {study.seed} reserved a fifth of the dialogues as a reference sample "
        f"({counted(int(reference.sum()), 'item')}), "
        "which no model picked, pre-labelled or was trained on.",
        _exposure(scope),
        f"Figures rest on the {counted(totals['clean'], 'clean answer')}: "
        "those that neither a model nor another person's answer could have swayed.",
        f"{counted(totals['ties'], 'tie-breaking opinion')} informed decisions only." * bool(totals["ties"]),
        _adjudication(scope),
        _versions(scope),
        f"We recorded {counted(int(skipped.sum()), 'skip')}.",
        "Annotators could leave out distressing topics and dialogues. To protect their privacy, "
        "this is not reported apart from other missing answers.",
        STATISTICS,
    ]
    yield make.text(" ".join(filter(None, sentences)))

    by = "" if scope.by == VERSION else scope.by
    strata = scope.splitter.of_ids(by, item if by.startswith(ANSWER) else dialogue)
    columns = [np.ones(len(item)), answered, skipped, ~answered & (skipped > 0)]
    rows = [
        [name, *(make.count(int(column[strata.code == code].sum())) for column in columns)]
        for code, name in enumerate(strata.names)
    ]
    header = [by, "Items", "Answered", "Skips", "Skipped and never answered"]
    yield make.table("What was answered and skipped", header, rows)


def _checks(scope: Scope) -> Iterator[str]:
    uses = Counter(checks.all_checks(scope.study).values_list("use", flat=True))
    if uses["practice"]:
        yield f"They began with {counted(uses['practice'], 'practice item')}."
    if uses["qualifying"]:
        failed = scope.study.members.filter(qualified=False).count()
        yield (
            f"They had to score {scope.study.pass_mark}% on {counted(uses['qualifying'], 'qualifying item')}, "
            f"which {failed:,} did not."
        )
    if uses["gold"]:
        yield f"{counted(uses['gold'], 'gold check')} lay hidden among the items."


def _exposure(scope: Scope) -> str:
    if scope.study.assisted_at is None:
        return "Here, items came in a seeded random order and no pre-label was shown."
    given = Lease.objects.filter(
        item__round=scope.chosen_round, state=Lease.State.ANSWERED, suggestion__isnull=False
    )
    withheld = Counter(dict(given.values_list("withheld").annotate(Count("pk"))))
    return (
        f"From {scope.study.assisted_at:%d %B %Y} a model ranked the other items. Its pre-label was shown with "
        f"{counted(withheld[False], 'answer')}, and withheld at random from {withheld[True]:,}."
    )


def _adjudication(scope: Scope) -> str:
    decisions = scope.study.decisions.filter(current=True, item__round=scope.chosen_round)
    rules = dict(decisions.filter(value__isnull=False).values_list("rule").annotate(Count("pk")))
    ways = {
        "unanimous": "as unanimous",
        "majority": "by majority",
        "reviewer": "by a reviewer",
        "imported": "in a file",
    }
    parts = [f"{rules[rule]:,} {words}" for rule, words in ways.items() if rule in rules]
    ambiguous = decisions.filter(ambiguous=True).count()
    if not parts and not ambiguous:
        return "No answers were adjudicated."
    return (
        "Labels were settled as follows: "
        f"{', '.join([*parts, f'and {ambiguous:,} were marked as truly ambiguous'])}."
    )


def _versions(scope: Scope) -> str:
    answers = Answer.objects.filter(item__round=scope.chosen_round, slot__isnull=False)
    used = dict(answers.values_list("codebook_version").annotate(Count("pk")).order_by("codebook_version"))
    text = ", ".join(f"{count:,} under version {version}" for version, count in used.items())
    source = (
        f" ({scope.study.codebook.source[0].lower()}{scope.study.codebook.source[1:]})"
        if scope.study.codebook.source
        else ""
    )
    if len(used) < 2:
        return f"One version of the codebook{source} was used throughout."
    return f"The codebook{source} changed during the work: of the answers, {text}."
