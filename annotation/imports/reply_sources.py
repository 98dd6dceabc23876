"""Applies a typed source, or a file's name, to the file's records."""

from annotation.core.errors import Refused
from annotation.imports.mapping import Mapping
from annotation.imports.records import Record
from annotation.schema.scenes import Candidate, Turn, side
from annotation.studies.candidates import own_reply

SOURCE = "source"


def names_source(mapping: Mapping) -> bool:
    return bool(mapping.source) or mapping.file_name_as == SOURCE


def check(mapping: Mapping) -> None:
    if mapping.source and mapping.file_name_as == SOURCE:
        raise Refused("The source is either typed or the file's name. Choose one of the two.")
    if (mapping.source or mapping.file_name_as) and mapping.only_answers:
        raise Refused(
            "An import of the answers alone brings no replies or metadata, so it takes no source or condition."
        )


def apply(record: Record, file_stem: str, mapping: Mapping) -> None:
    if names_source(mapping):
        _set_source(record, mapping.source or file_stem)
    if mapping.file_name_as not in ("", SOURCE):
        record.meta[mapping.file_name_as] = file_stem


def post_length(turns: list[Turn]) -> int:
    """How many turns come before the supporter's closing reply."""
    length = len(turns)
    while length and side(turns[length - 1]["role"]) == "supporter":
        length -= 1
    return length


def _set_source(record: Record, source: str) -> None:
    """A record without a candidate has its closing reply made one."""
    if len(record.candidates) > 1:
        raise Refused("it has several replies, which cannot all have the one source")
    if record.candidates:
        record.candidates[0]["source"] = source
        return
    length = post_length(record.turns)
    if not (text := own_reply(record.turns, length - 1)):
        raise Refused("it has no supporter's reply to give the source to")
    reply = Candidate(source=source, text=text, after=length - 1)
    if meta := record.turns[-1].get("meta"):
        reply["meta"] = meta
    record.candidates = [reply]
    record.turns = record.turns[:length]
    record.entries_only |= not length
    for entry in record.entries:
        if entry.turn is not None and entry.turn >= length:
            entry.turn = None
            entry.candidate = 0
