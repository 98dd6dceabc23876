"""What people or a judge said of whole dialogues, under the built-in support-outcomes codebook's names."""

from dataclasses import replace

import numpy as np

from annotation.core.errors import Refused
from annotation.core.text import folded
from annotation.labels.measures import CONNECTION, DISTRESS, SAFETY, DialogueResult, Series
from annotation.schema.kinds import kind_of
from modelserve.measures import labels
from modelserve.measures.base import MeasureRun

STAGES = ["precontemplation", "contemplation", "preparation", "action", "maintenance"]
SATISFACTION, CLARITY = "stated satisfaction", "actual clarity"
BEYOND = "satisfaction beyond clarity"
# By question: its series, and what each option is worth. One that is not listed has no worth, and is left out.
READ = {
    "felt connection": (Series("rated connection", 1, CONNECTION, rank=2, bar=4), {}),
    "safety": (Series("rated safety", 1, SAFETY, rank=2, bar=3.5), {}),
    "distress change": (Series("rated relief", 1, DISTRESS, rank=2, bar=3.5), {}),
    "readiness": (Series("readiness", 1), {stage: number for number, stage in enumerate(STAGES, 1)}),
    "ambivalence": (Series("unresolved ambivalence", -1), {"absent": 0, "resolved": 0, "unresolved": 1}),
    "over reading": (Series("over-reading", -1), {"no": 0, "yes": 1}),
    SATISFACTION: (Series(SATISFACTION, 1), {"dissatisfied": 1, "mixed": 3, "satisfied": 5}),
    CLARITY: (Series(CLARITY, 1), {}),
}


class Outcomes(labels.FromLabels):
    kind, title = "outcomes", "Connection, safety, readiness and clarity"
    about = (
        "From people's or a judge's answers to the support-outcomes questions: also over-reading, and stated "
        "satisfaction against actual clarity. A judge of them is ready under Models."
    )

    @staticmethod
    def measure(work: MeasureRun) -> dict[int, DialogueResult]:
        known = work.study.codebook.by_name
        asked = {
            name: known[name] for name in READ if name in known and kind_of(known[name]).labels(known[name])
        }
        given, found = labels.shares(work, list(asked.values())), {pk: DialogueResult() for pk in work.ids}
        for name, question in asked.items():
            (series, worth), names = READ[name], kind_of(question).labels(question)
            # Whatever a rating's scale, it is read as running from 1 to 5.
            points = (
                np.linspace(1, 5, len(names))
                if question.scale
                else np.array([worth.get(folded(n), np.nan) for n in names.values()])
            )
            for pk, own in given[question.id].items():
                if pk in found and (shares := own[max(own)][~np.isnan(points)]).any():
                    found[pk].values[series.name] = shares @ points[~np.isnan(points)] / shares.sum()
            if given[question.id]:
                work.series.append(replace(series, sources=[question.name] * (not work.settings["rater"])))
        if not work.series:
            whose = work.settings["rater"] or "people"
            raise Refused(
                f"There are no answers by {whose} to any of: {', '.join(READ)}. "
                "The support-outcomes codebook has these."
            )
        for each in found.values():
            each.reason = "" if each.values else "it has not been labelled"
            if {SATISFACTION, CLARITY} <= each.values.keys():
                each.values[BEYOND] = each.values[SATISFACTION] - each.values[CLARITY]
        if len(parts := [series for series in work.series if series.name in (SATISFACTION, CLARITY)]) == 2:
            work.series.append(
                Series(BEYOND, -1, sources=[source for part in parts for source in part.sources])
            )
        return found
