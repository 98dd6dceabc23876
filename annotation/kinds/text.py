from annotation.codebooks.spec import Question
from annotation.errors import Refused, quoted
from annotation.kinds.base import Kind
from annotation.scenes import Scene
from annotation.text import storable

LONGEST = 10_000


class Text(Kind):
    """Free text."""

    def clean(self, question: Question, raw: object, scene: Scene) -> str:
        if not isinstance(raw, str) or not raw.strip():
            raise Refused(f"{quoted(raw)} is not text")
        if len(raw) > LONGEST:
            raise Refused(f"it takes {LONGEST:,} characters at most")
        return storable(raw)
