"""How an import asks, where a file can be read in two ways that would differ."""

import shlex
from typing import TypedDict

from annotation.core.errors import Refused
from annotation.imports.mapping import OPTIONS, flag_of


class Alternative(TypedDict):
    # The field of `Mapping` to set.
    option: str
    # As the command takes it: NAME=VALUE for a dictionary, and "" for a switch. A value that ends in "=", or
    # is empty where the option takes text, is for the user to complete.
    value: str
    meaning: str


class Choice(TypedDict):
    question: str
    alternatives: list[Alternative]


class NeedsChoice(Refused):
    """Stops an import with a question. `--skip-problems` never skips it. Its message lists the command's flags."""

    def __init__(
        self,
        question: str,
        option: str,
        meaning_by_value: dict[str, str],
        *other_alternatives: Alternative,
    ) -> None:
        """`option` is the field of `Mapping` that settles the question. Any further alternatives set others."""
        alternatives = [
            Alternative(option=option, value=value, meaning=meaning)
            for value, meaning in meaning_by_value.items()
        ]
        self.choice = Choice(question=question, alternatives=[*alternatives, *other_alternatives])
        lines = [
            f"  {_as_arguments(alternative)}: {alternative['meaning']}"
            for alternative in self.choice["alternatives"]
        ]
        super().__init__("\n".join([question, *lines]))


def needs_typing(alternative: Alternative) -> bool:
    """Whether the user has to complete the value, as with an annotator's name."""
    if isinstance(OPTIONS[alternative["option"]]["default"], bool):
        return False
    return not alternative["value"] or alternative["value"].endswith("=")


def subject_of(alternative: Alternative, choice: Choice) -> str:
    """The column, key or sheet that an alternative picks, or "" if its meaning says it all."""
    option = alternative["option"]
    if option == "columns":
        names = {other["value"].rpartition("=")[0] for other in choice["alternatives"]}
        name = alternative["value"].rpartition("=")[0]
        return name if len(names) > 1 or name not in choice["question"] else ""
    picks_name = OPTIONS[option]["column"] or option in ("sheet", "turns_key", "questions", "span_option")
    meanings = [other["meaning"] for other in choice["alternatives"]]
    is_needed = picks_name or meanings.count(alternative["meaning"]) > 1
    return alternative["value"] if is_needed and alternative["value"] != "*" else ""


def _as_arguments(alternative: Alternative) -> str:
    value = alternative["value"] + ("NAME" if needs_typing(alternative) else "")
    flag = flag_of(alternative["option"])
    return f"{flag} {shlex.quote(value)}" if value else flag
