from annotation.schema.codebook import Question
from annotation.schema.kinds.base import WithOptions
from annotation.schema.scenes import Scene


class Choice(WithOptions):
    """One option. Stored as its id."""

    level = "nominal"
    picks_options = True
    picks_one_option = True

    def clean(self, question: Question, raw: object, scene: Scene) -> int:
        return question.option(raw).id

    def read(self, question: Question, raw: object, scene: Scene) -> int:
        return question.option_named(raw[0] if isinstance(raw, list) and len(raw) == 1 else raw).id

    def instruction(self, question: Question) -> str:
        return "Answer with one option's name:"

    def write(self, question: Question, value: int) -> str:
        return question.option(value).name

    def current(self, question: Question, value: int) -> int:
        return question.option(value).id

    def without_retired(self, question: Question, value: int) -> int | None:
        return None if question.option(value).retired else value
