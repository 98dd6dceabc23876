"""What a user can tell an import. The command's options, the page's form and the API all come from here."""

from dataclasses import dataclass, field, fields
from typing import Any

from annotation.core.errors import Refused, quoted
from annotation.db.sql import as_json

MASKS = ["emails", "phones", "links", "names"]


def _option(label: str, default: Any = "", *, column: bool = False, flag: str = "", form: str = "") -> Any:
    """`form` is how one of a list's or a mapping's entries is written."""
    metadata = {"label": label, "column": column, "flag": flag, "form": form}
    return field(default_factory=lambda: type(default)(default), metadata=metadata)


@dataclass
class Mapping:
    """A column need not be named where its own name makes it plain."""

    id: str = _option("Dialogue id", column=True)
    role: str = _option("Speaker of each turn", column=True)
    text: str = _option("Text of each turn", column=True)
    turn: str = _option("Number of each turn", column=True)
    post: str = _option("Post", column=True)
    replies: list[str] = _option("Replies; several become candidates", [], column=True, flag="reply")
    transcript: str = _option("Whole transcript, as lines of Speaker: text", column=True)
    annotator_column: str = _option("Annotator", column=True)
    group: str = _option("Group, whose dialogues stay on one side of every split", column=True)
    questions: dict[str, str] = _option(
        "Where a question's answers are", {}, flag="question", form="QUESTION=COLUMN"
    )

    annotator: str = _option("Who gave the answers, if the file does not say")
    annotator_per_file: bool = _option("Each file is one annotator's, named after it", False)
    rater: str = _option("The machine that gave the labels, if no person did")
    without_answers: bool = _option("Import the dialogues alone, without answers", False)
    only_answers: bool = _option("Import the answers alone, joined by id to dialogues that are here", False)
    add_questions: bool = _option("Add the file's questions and options to the codebook", False)
    skip_problems: bool = _option("Leave out whatever has a problem, and import the rest", False)
    masks: list[str] = _option("Mask", [], flag="mask", form="|".join([*MASKS, "all"]))

    encoding: str = _option("Encoding", "utf-8")
    sheet: str = _option("Sheet of the workbook")
    speaker: str = _option("The role of texts that stand alone", "seeker")
    renames: dict[str, str] = _option("Read a label or role as another", {}, flag="rename", form="OLD=NEW")
    after: str = _option("Take each label from after the last of these words, such as Rating:")
    join_rows: bool = _option("Rows that repeat a text add up the options of a multi question", False)
    meta: dict[str, str] = _option("Metadata for every dialogue", {}, form="NAME=VALUE")
    forums: dict[str, str] = _option(
        "Reddit forums to keep, each with its concern", {}, flag="forum", form="FORUM=CONCERN"
    )
    unanswered: bool = _option("Keep Reddit posts that have no reply", False)

    def __post_init__(self) -> None:
        as_json(vars(self))
        self.masks = MASKS if "all" in self.masks else self.masks
        for name in self.masks:
            if name not in MASKS:
                raise Refused(f"{quoted(name)} is not something to mask ({', '.join(MASKS)} or all).")
        if self.rater and (self.annotator or self.annotator_per_file):
            raise Refused("Labels come from a person or from a machine. Name one of the two.")


OPTIONS = {each.name: each.metadata | {"default": getattr(Mapping(), each.name)} for each in fields(Mapping)}


def pairs(entries: list[str]) -> dict[str, str]:
    for entry in entries:
        if entry.strip() and not entry.partition("=")[0].strip() * ("=" in entry):
            raise Refused(f"{quoted(entry)} needs the form NAME=VALUE.")
    return {
        name.strip(): value.strip() for name, _, value in (e.partition("=") for e in entries if e.strip())
    }
