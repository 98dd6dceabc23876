from annotation.codebooks.spec import Question
from annotation.kinds.base import WithOptions
from annotation.scenes import Scene


class Choice(WithOptions):
    """One option. Stored as its id."""

    level = "nominal"

    def clean(self, question: Question, raw: object, scene: Scene) -> int:
        return question.option(raw).id

    def read(self, question: Question, raw: object, scene: Scene) -> int:
        return question.option_named(raw[0] if isinstance(raw, list) and len(raw) == 1 else raw).id

    def write(self, question: Question, value: int) -> str:
        return question.option(value).name

    def current(self, question: Question, value: int) -> int:
        return question.option(value).id

    def without_retired(self, question: Question, value: int) -> int | None:
        return None if question.option(value).retired else value
