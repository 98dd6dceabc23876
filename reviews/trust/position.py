"""Whether a judge favours the candidate that it was shown first. The order was shuffled, so no bias means zero."""

import numpy as np
import orjson

from annotation.db import sql
from annotation.models import Rater
from annotation.schema.codebook import Question
from annotation.schema.kinds import kind_of
from reviews.statistics import means
from reviews.statistics.estimate import Estimate

PLACED = """
SELECT i.dialogue_id, s."values"::text FROM annotation_suggestion s JOIN annotation_item i ON i.id = s.item_id
WHERE s.rater_id = %s AND (s."values" @? '$.*.place' OR s."values" @? '$.*.order') ORDER BY i.draw LIMIT 50000
"""


def bias(rater: Rater, question: Question) -> dict[str, Estimate]:
    """Empty for one that saw no candidates side by side, or whose order is not known."""
    kind, found = kind_of(question), dict[str, list[tuple[int, float]]]()
    for dialogue, text in sql.rows(PLACED, [rater.pk]) if rater.type.is_prompted else []:
        said = sorted(orjson.loads(text).values(), key=lambda each: each.get("place", 0))
        if order := said[0].get("order"):
            if said[0]["value"] in order:
                excess = (said[0]["value"] == order[0]) - 1 / len(order)
                found.setdefault("Picks of the first reply, above chance", []).append((dialogue, excess))
        elif len(said) > 1 and said[0]["place"] == 0:
            values = [kind.current(question, each["value"]) for each in said]
            series = (
                {"Rating": values}
                if question.scale
                else {
                    f"Rate of {name}": [label in kind.marked(value) for value in values]
                    for label, name in kind.labels(question).items()
                }
            )
            for name, (first, *rest) in series.items():
                found.setdefault(f"{name}: first reply minus the others", []).append(
                    (dialogue, first - sum(rest) / len(rest))
                )
    return {
        name: means.mean(
            np.array([value for _, value in own], dtype=np.float64), np.array([pk for pk, _ in own])
        )
        for name, own in found.items()
    }
