from collections.abc import Iterable

from annotation import sql
from annotation.models import Round
from annotation.scenes import Turn, scenes
from annotation.text import draw


def add(round: Round, dialogues: Iterable[tuple[int, str, list[Turn], list[Turn]]]) -> None:
    """Makes the items of dialogues, given as (id, key, turns, candidates). They get slots when reconciled."""
    study = round.study
    unit, questions = study.codebook.unit, study.codebook.asked(round.questions)
    rows = [
        (
            round.pk,
            pk,
            scene.turn,
            f"{{{','.join(map(str, scene.candidates))}}}",
            draw(study.seed, key, scene.turn),
        )
        for pk, key, turns, candidates in dialogues
        for scene in scenes(unit, questions, turns, candidates)
    ]
    sql.copy("annotation_item", "round_id, dialogue_id, turn, candidates, draw", rows)
