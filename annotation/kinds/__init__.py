from annotation.codebooks.spec import Question
from annotation.kinds.base import Kind
from annotation.kinds.choice import Choice
from annotation.kinds.multi import Multi
from annotation.kinds.preference import Preference
from annotation.kinds.rating import Rating
from annotation.kinds.span import Span
from annotation.kinds.text import Text

KINDS: dict[str, Kind] = {
    "choice": Choice(),
    "multi": Multi(),
    "rating": Rating(),
    "preference": Preference(),
    "span": Span(),
    "text": Text(),
}


def kind_of(question: Question) -> Kind:
    return KINDS[question.kind]
