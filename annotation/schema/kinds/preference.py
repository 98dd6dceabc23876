from collections.abc import Mapping
from contextlib import suppress

from annotation.core.errors import Refused, quoted
from annotation.schema.codebook import Question
from annotation.schema.kinds.base import JsonSchema, Kind, whole_number
from annotation.schema.scenes import Scene, letter

TIES = ("both", "neither")


class Preference(Kind):
    """The best candidate, by its position in the dialogue, or "both" or "neither"."""

    level = "nominal"
    compares_candidates = True

    def check(self, question: Question) -> None:
        super().check(question)
        if question.about != "item":
            raise Refused("a preference is about the item")

    def clean(self, question: Question, raw: object, scene: Scene) -> int | str:
        if isinstance(raw, str) and raw.strip().lower() in TIES:
            return raw.strip().lower()
        with suppress(Refused):
            if (candidate := whole_number(raw)) in scene.candidates:
                return candidate
        raise Refused(f"{quoted(raw)} is not a candidate's number, both or neither")

    def schema(self, question: Question, scene: Scene) -> JsonSchema:
        return {"type": "string", "enum": [*map(letter, scene.candidates), *TIES]}

    def instruction(self, question: Question) -> str:
        return "Answer with the letter of the best reply, or both if they are equally good, or neither."

    def parse_judge_output(self, question: Question, raw: object, scene: Scene) -> int | str:
        value_by_name: dict[str, int | str] = {
            letter(position).lower(): position for position in scene.candidates
        }
        value_by_name |= {tie: tie for tie in TIES}
        if (name := str(raw).strip().lower().removeprefix("reply ")) not in value_by_name:
            raise Refused(f"{quoted(raw)} is not a candidate's letter, both or neither")
        return value_by_name[name]

    def as_judge_output(self, question: Question, value: int | str, scene: Scene) -> str:
        return value if isinstance(value, str) else letter(value)

    def describe(self, question: Question, value: int | str, scene: Scene) -> str:
        return value.capitalize() if isinstance(value, str) else f"Reply {letter(value)}"

    def reorder(self, value: int | str, positions: Mapping[int, int]) -> int | str:
        return value if isinstance(value, str) else positions[value]
