"""Did the conversations help? What the page, the report and the API show."""

from collections.abc import Iterator

from django.db.models import Count, Q

from annotation.core.formatting import counted
from annotation.labels.measures import SELF_REPORTS
from annotation.models import Study
from reviews.figures import blocks as make
from reviews.figures.blocks import Block
from reviews.figures.cache import computation
from reviews.outcomes import axes, correlations, groups
from reviews.outcomes.variables import Variables
from reviews.votes.scope import Scope


@computation("measures", fields=("by", "outcome", "round"), reads_every_dialogue=lambda study: True)
def blocks(scope: Scope) -> list[Block]:
    if not scope.study.measures.filter(~Q(series=[]) | Q(kind=SELF_REPORTS) & ~Q(settings={})).exists():
        return []
    variables = Variables(Scope(scope.study, round=scope.round))
    if not scope.study.measures.exclude(series=[]).exists():
        return list(axes.blocks(variables))
    return [
        *axes.blocks(variables),
        *correlations.blocks(variables, scope.outcome),
        *(groups.compared(variables, scope.by) if scope.by in variables.fields else []),
        *groups.visits(variables),
        *_made(scope.study),
    ]


def _made(study: Study) -> Iterator[Block]:
    yield make.heading("How they were measured")
    for measure in study.measures.exclude(series=[]):
        counts = dict(measure.measurements.values_list("reason").annotate(Count("pk")).order_by("reason"))
        words = [
            f"{measure.kind.capitalize()}: {counted(sum(counts.values()), 'dialogue')}, "
            f"on {measure.created_at:%d %b %Y}."
        ]
        words += [f"For {count:,}: {reason}." for reason, count in counts.items() if reason]
        yield make.text(" ".join(words + measure.notes))
