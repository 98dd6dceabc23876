"""The dialogues that a responder is to reply to."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import orjson
from django.db.models.functions import Lower

from annotation.core.errors import Refused, quoted
from annotation.core.text import draw
from annotation.db import sql
from annotation.models import Study
from annotation.schema.scenes import Turn
from annotation.studies import candidates, metadata

DIALOGUES = """SELECT id, key, "group", turns::text, candidates::text FROM annotation_dialogue
               WHERE id = ANY(%s::bigint[]) ORDER BY id"""
CONTEXT_CHARACTERS = 8_000


class Post(NamedTuple):
    """A dialogue up to the point at which a reply is wanted."""

    dialogue: int
    key: str
    group: int
    turns: list[Turn]
    # What the supporter went on to say, if anything.
    own: str
    candidates: list[Turn]

    @property
    def after(self) -> int:
        return len(self.turns) - 1

    @property
    def reference(self) -> str:
        """The reply that came with it: its own, or else the first candidate that was not written here."""
        given = (each["text"] for each in self.candidates if "sample" not in each.get("meta", {}))
        return self.own or next(given, "")


def choose(study: Study, how: Mapping[str, Any], *, reference: bool | None = None) -> tuple[list[int], str]:
    """Ids in a seeded random order, and a phrase for how they were chosen."""
    pool = study.dialogues.all() if reference is None else study.dialogues.filter(reference=reference)
    phrase = {None: "dialogues", True: "reference dialogues", False: "working dialogues"}[reference]
    if how.get("round"):
        pool = pool.filter(pk__in=study.rounds.get(name=how["round"]).items.values("dialogue"))
        phrase += f" of {how['round']}"
    if how.get("field"):
        pool = pool.annotate(own=Lower(metadata.value(how["field"]))).filter(own=how["value"].lower())
        phrase += f" whose {how['field']} is {quoted(how['value'])}"
    if keys := [key.strip() for key in how.get("ids", "").splitlines() if key.strip()]:
        pool, phrase = pool.filter(key__in=keys), f"listed {phrase}"
        if unknown := set(keys) - set(pool.values_list("key", flat=True)):
            raise Refused(f"{quoted(min(unknown))} is not among the {phrase.removeprefix('listed ')}.")
    rows = sorted(pool.values_list("pk", "key"), key=lambda row: draw(study.seed, "reply", row[1]))
    if not rows:
        raise Refused(f"{study.name} has no {phrase}.")
    size = min(how.get("size") or len(rows), len(rows))
    share = "all" if size == len(rows) else f"a seeded random sample of {size:,}"
    return [pk for pk, _ in rows[:size]], f"{share} of the {len(rows):,} {phrase}"


def read(dialogue_ids: Sequence[int], latest: int | None = None, *, answered: bool = False) -> Iterator[Post]:
    """Those in which the seeker has said something, by the turn `latest` if one is given.

    With `answered`, only those that have a reply for a new one to stand beside.
    """
    for batch in sql.batches(DIALOGUES, [sql.as_array(dialogue_ids)]):
        for pk, key, group, *texts in batch:
            turns, others = map(orjson.loads, texts)
            if (after := candidates.reply_point(turns, others, latest, answered=answered)) is not None:
                yield Post(pk, key, group, turns[: after + 1], candidates.own_reply(turns, after), others)


def recent(turns: Sequence[Turn], characters: int = CONTEXT_CHARACTERS) -> list[Turn]:
    """The end of a conversation. The last turn itself is cut only if it is too long alone."""
    kept: list[Turn] = []
    for turn in reversed(turns):
        if kept and len(turn["text"]) > characters:
            break
        kept.insert(0, turn | {"text": turn["text"][-characters:]})
        characters -= len(turn["text"])
    return kept
