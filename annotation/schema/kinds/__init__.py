"""The kinds of question, one to a module. `base.Kind` lists all that may differ between them."""

from annotation.schema.codebook import Question
from annotation.schema.kinds.base import Kind
from annotation.schema.kinds.choice import Choice
from annotation.schema.kinds.multi import Multi
from annotation.schema.kinds.preference import Preference
from annotation.schema.kinds.rating import Rating
from annotation.schema.kinds.span import Span
from annotation.schema.kinds.text import Text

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
