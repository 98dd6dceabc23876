from annotation.core.errors import Refused, quoted
from annotation.schema.codebook import Question
from annotation.schema.kinds.base import JsonSchema, Kind, whole_number
from annotation.schema.scenes import Scene

MAX_POINTS = 101


class Rating(Kind):
    """A whole number on a scale."""

    level = "ordinal"
    is_ordered = True
    # On a scale of up to ten points, only the same point.
    tolerance = 0.1

    def check(self, question: Question) -> None:
        if question.options:
            raise Refused("a rating has a scale and anchors, not options")
        if not question.scale or not 0 < question.scale[1] - question.scale[0] < MAX_POINTS:
            raise Refused(f"it needs a scale such as [1, 5], of 2 to {MAX_POINTS} points")
        for point in (*question.anchors, *question.counts_as):
            self._point(question, point)

    def clean(self, question: Question, raw: object, scene: Scene) -> int:
        return self._point(question, raw)

    def read(self, question: Question, raw: object, scene: Scene) -> int:
        """Other tools keep a rating as a choice, in a list of one."""
        return self._point(question, raw[0] if isinstance(raw, list) and len(raw) == 1 else raw)

    def schema(self, question: Question, scene: Scene) -> JsonSchema:
        return {"type": "integer", "enum": list(self.labels(question))}

    def instruction(self, question: Question) -> str:
        assert question.scale
        anchors = [f"- {point}: {meaning}" for point, meaning in sorted(question.anchors.items())]
        return "\n".join(["Answer with a whole number from {} to {}.".format(*question.scale), *anchors])

    def distance(self, question: Question, a: int, b: int) -> float:
        assert question.scale
        return abs(a - b) / (question.scale[1] - question.scale[0])

    def labels(self, question: Question) -> dict[int, str]:
        assert question.scale
        return {point: str(point) for point in range(question.scale[0], question.scale[1] + 1)}

    def label_named(self, question: Question, name: str) -> int:
        return self._point(question, name)

    def _point(self, question: Question, raw: object) -> int:
        assert question.scale
        low, high = question.scale
        if not low <= (point := whole_number(raw)) <= high:
            raise Refused(f"{quoted(raw)} is not on its scale, {low} to {high}")
        return point
