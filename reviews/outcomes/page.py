"""The blocks of the Measures page, which the report and the API show too."""

from collections.abc import Iterator

from django.db.models import Count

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
    study = scope.study
    has_measures = study.measures.exclude(series=[]).exists()
    if not has_measures and not study.measures.filter(kind=SELF_REPORTS).exclude(settings={}).exists():
        return []
    variables = Variables(Scope(study, round=scope.round))
    page = list(axes.blocks(variables))
    if has_measures:
        page += correlations.blocks(variables, scope.outcome)
        if scope.by in variables.values_by_field:
            page += groups.by_field(variables, scope.by)
        page += groups.by_visit(variables)
        page += _methods(study)
    return page


def _methods(study: Study) -> Iterator[Block]:
    yield make.heading("How they were measured")
    for measure in study.measures.exclude(series=[]):
        count_by_reason = dict(
            measure.measurements.values_list("reason").annotate(Count("pk")).order_by("reason")
        )
        sentences = [
            f"{measure.kind.capitalize()}: {counted(sum(count_by_reason.values()), 'dialogue')}, "
            f"on {measure.created_at:%d %b %Y}."
        ]
        sentences += [f"For {count:,}: {reason}." for reason, count in count_by_reason.items() if reason]
        yield make.text(" ".join(sentences + measure.notes))
