"""The things that an import can mask."""

from collections.abc import Iterable
from typing import NamedTuple


class MaskKind(NamedTuple):
    label: str
    # What replaces it, in square brackets.
    placeholder: str


# By the name that `--mask` takes.
MASK_KINDS = {
    "emails": MaskKind("E-mail addresses", "email"),
    "phones": MaskKind("Phone numbers", "phone"),
    "links": MaskKind("Links", "link"),
    "names": MaskKind("User names (u/name and @name)", "user"),
    "people": MaskKind("People's names", "person"),
    "places": MaskKind("Places", "place"),
    "organisations": MaskKind("Organisations", "organisation"),
    "birthdates": MaskKind("Birth dates", "birth date"),
    "addresses": MaskKind("Street addresses and postcodes", "address"),
}
# The kind of the words that the owner adds.
HIDDEN = "hidden"
KINDS = MASK_KINDS | {HIDDEN: MaskKind("Words that you added", "hidden")}
CONTACTS = ["emails", "phones", "links", "names"]
# These take the named-entity model.
NAMED_ENTITIES = {"people", "places", "organisations"}
MASK_GROUPS = {"contacts": CONTACTS, "all": list(MASK_KINDS)}


class Mention(NamedTuple):
    """A stretch of a text that is to be masked."""

    start: int
    end: int
    kind: str


def merged(mentions: Iterable[Mention]) -> list[Mention]:
    """Sorts mentions, and joins those that overlap into one of the kind that starts first, or else is longest."""
    disjoint: list[Mention] = []
    for mention in sorted(mentions, key=lambda mention: (mention.start, -mention.end)):
        if disjoint and mention.start < disjoint[-1].end:
            disjoint[-1] = disjoint[-1]._replace(end=max(mention.end, disjoint[-1].end))
        else:
            disjoint.append(mention)
    return disjoint
