"""Words what an import added, and what it left out."""

from collections import Counter
from typing import NamedTuple

from annotation.core.formatting import counted


class SummaryNote(NamedTuple):
    """The words that follow a count in the summary, for a count of one and for any other."""

    singular: str
    plural: str

    def sentence(self, count: int) -> str:
        return f"{count:,} {self.singular if count == 1 else self.plural}."


# By the count's key in an import's result.
NOTES = {
    "suggestions": SummaryNote("suggestion of a machine was added", "suggestions of machines were added"),
    "decisions": SummaryNote("decision was added", "decisions were added"),
    "known_dialogues": SummaryNote(
        "dialogue was in the study already", "dialogues were in the study already"
    ),
    "repeated_dialogues": SummaryNote(
        "repeated a dialogue earlier in the file, and was joined to it",
        "repeated a dialogue earlier in the file, and were joined to it",
    ),
    "repeated_answers": SummaryNote("answer was there already", "answers were there already"),
    "duplicates": SummaryNote(
        "dialogue of the study has the same turns as another, under another id",
        "dialogues of the study have the same turns as another, under another id",
    ),
    "erased": SummaryNote(
        "dialogue was left out because it has been erased from this study",
        "dialogues were left out because they have been erased from this study",
    ),
}
# A preview has added nothing yet.
PREVIEW_NOTES = NOTES | {
    "suggestions": SummaryNote(
        "suggestion of a machine will be added", "suggestions of machines will be added"
    ),
    "decisions": SummaryNote("decision will be added", "decisions will be added"),
}


def summarise(counts: Counter[str], reader_notes: Counter[SummaryNote], *, is_preview: bool = False) -> str:
    opening = (
        f"{'This will add' if is_preview else 'Added'} {counted(counts['dialogues'], 'dialogue')}, "
        f"{counted(counts['turns'], 'turn')} and {counted(counts['answers'], 'answer')}."
    )
    notes = PREVIEW_NOTES if is_preview else NOTES
    count_by_note = {note: counts[key] for key, note in notes.items()} | reader_notes
    return " ".join([opening, *(note.sentence(count) for note, count in count_by_note.items() if count)])
