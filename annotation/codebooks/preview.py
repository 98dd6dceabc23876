"""An item as it would look under a codebook that is still being edited."""

from collections.abc import Iterable
from typing import TypedDict

from annotation.labelling import screen
from annotation.models import Dialogue, Study
from annotation.schema.cells import scenes
from annotation.schema.codebook import Codebook
from annotation.schema.scenes import Candidate, Turn
from annotation.schema.sheet import Sheet

MAX_DIALOGUES_TRIED = 20
MAX_TURNS_TRIED = 20
# What the preview shows until the study has a dialogue that fits.
STAND_IN_TURNS: list[Turn] = [
    {"role": "seeker", "text": "I failed the exam again, and I can't face telling my parents."},
    {"role": "supporter", "text": "That sounds lonely. What do you fear they will say?"},
]
STAND_IN_CANDIDATES: list[Candidate] = [
    {"source": "", "after": 0, "text": "Don't worry, you'll pass next time!"},
    {"source": "", "after": 0, "text": "Twice is hard. No wonder you dread that talk."},
]


class Preview(TypedDict):
    codebook: screen.ScreenCodebook
    item: screen.ScreenSheet | None


def of_codebook(study: Study, codebook: Codebook) -> Preview:
    # Reference dialogues must not shape the codebook.
    dialogues = study.dialogues.filter(reference=False).order_by("key")[:MAX_DIALOGUES_TRIED]
    stand_ins = [
        Dialogue(turns=STAND_IN_TURNS),
        Dialogue(turns=STAND_IN_TURNS[:1], candidates=STAND_IN_CANDIDATES),
    ]
    return {
        "codebook": screen.of_codebook(codebook, 0),
        "item": _fullest_item(codebook, dialogues) or _fullest_item(codebook, stand_ins),
    }


def _fullest_item(codebook: Codebook, dialogues: Iterable[Dialogue]) -> screen.ScreenSheet | None:
    """The item of these dialogues that shows the most questions, or None if nothing is asked about them."""
    questions = codebook.asked([])
    sheets_with_meta = [
        (Sheet.build(codebook, [], scene, list(scene.candidates)), dialogue.meta)
        for dialogue in dialogues
        for scene in scenes(codebook.unit, questions, dialogue.turns[:MAX_TURNS_TRIED], dialogue.candidates)
    ]
    if not sheets_with_meta:
        return None
    sheet, meta = max(sheets_with_meta, key=lambda pair: len({field.question.id for field in pair[0].fields}))
    return screen.of_sheet(sheet, meta)
