"""Masks ids and groups. They must stay distinct and stable, so each becomes a keyed hash of itself."""

from collections.abc import Iterable
from functools import cached_property

from django.utils.crypto import salted_hmac

from annotation.models import Study

PREFIX = "masked-"


def pseudonym(value: str) -> str:
    """The site's secret key goes into it, so that no one can find a phone number by trying them all."""
    digest = salted_hmac("import pseudonym", value.encode(errors="replace"), algorithm="sha256").digest()
    # Letters only, so that a pseudonym is never itself taken for a phone number.
    return PREFIX + "".join(chr(ord("a") + byte % 26) for byte in digest[:16])


class StoredValues:
    """The ids or the groups that a study has. A later file must use the same form, whatever it masks."""

    def __init__(self, study: Study | None, lookup: str) -> None:
        self.study = study
        self.lookup = lookup
        # Those that this import has left as they are, and so must leave in every later record too.
        self.unmasked: set[str] = set()

    def form_of(self, value: str, *, identifies: bool) -> str:
        """Returns the value or its pseudonym, whichever the study has. If it has neither, `identifies` decides."""
        if value.startswith(PREFIX) or value in self.unmasked:
            return value
        if identifies or self.pseudonyms:
            masked = pseudonym(value)
            if masked in self.pseudonyms or (identifies and value not in self.values):
                self.pseudonyms.add(masked)
                return masked
        self.unmasked.add(value)
        return value

    @cached_property
    def pseudonyms(self) -> set[str]:
        return self._stored(**{f"{self.lookup}__startswith": PREFIX})

    @cached_property
    def values(self) -> set[str]:
        return self._stored(**{f"{self.lookup}__isnull": False})

    def _stored(self, **filters: object) -> set[str]:
        stored: Iterable[object] = (
            self.study.dialogues.filter(**filters).values_list(self.lookup, flat=True) if self.study else []
        )
        return set(map(str, stored))
