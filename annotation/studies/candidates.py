"""Adds replies to dialogues that are in the study, for people to label and compare."""

from collections.abc import Collection, Mapping, Sequence
from itertools import takewhile

from annotation import sql
from annotation.errors import Refused
from annotation.files.records import MOST_CANDIDATES
from annotation.labelling import items, slots
from annotation.models import Answer, Dialogue, Lease, Round, Slot, Study, Suggestion
from annotation.scenes import COPY, Turn, side
from annotation.studies import rounds

BATCH = 500


def point(turns: Sequence[Turn], candidates: Sequence[Turn], latest: int | None = None) -> int | None:
    """The turn to reply after: where the candidates are, or else the seeker's last up to `latest`."""
    if candidates:
        return int(candidates[-1]["after"])
    said = enumerate(turns[: None if latest is None else latest + 1])
    return max(
        (t for t, turn in said if side(turn["role"]) != "supporter" and turn["text"].strip()), default=None
    )


def own_reply(turns: Sequence[Turn], after: int) -> str:
    """What the supporter went on to say, if anything."""
    following = takewhile(lambda turn: side(turn["role"]) == "supporter", turns[after + 1 :])
    return "\n".join(turn["text"] for turn in following).strip()


def append(replies: Mapping[int, Sequence[Turn]], own_source: str = "") -> dict[int, list[int]]:
    """By dialogue id. With a source for it, a dialogue's own reply becomes a candidate too.

    Gives where each reply now stands among its dialogue's candidates. The caller locks the study.
    """
    places, ids = {}, sorted(replies)
    for start in range(0, len(ids), BATCH):
        dialogues = list(Dialogue.objects.filter(pk__in=ids[start : start + BATCH]))
        for dialogue in dialogues:
            new, have = list(replies[dialogue.pk]), dialogue.candidates
            after = new[0]["after"]
            own = own_reply(dialogue.turns, after) if own_source else ""
            if own and all(each["text"].strip() != own for each in have):
                have.append({"source": own_source, "text": own, "after": after, "meta": {COPY: after + 1}})
            have += [reply for reply in new if reply not in have]
            if len(have) > MOST_CANDIDATES:
                raise Refused(f"The dialogue {dialogue.key} would have over {MOST_CANDIDATES} candidates.")
            places[dialogue.pk] = [have.index(reply) for reply in new]
        sql.rows(
            """UPDATE annotation_dialogue d SET candidates = own.value FROM jsonb_each(%s::jsonb) own
               WHERE d.id = own.key::bigint""",
            [sql.as_json({str(dialogue.pk): dialogue.candidates for dialogue in dialogues})],
        )
    return places


def has_begun(round: Round) -> bool:
    """Whether anyone, or any rater, has seen its items as they are. No one can begin until the transaction ends."""
    list(Slot.objects.filter(round=round).select_for_update().values_list("pk"))
    seen = (model.objects.filter(item__round=round).exists() for model in (Lease, Answer, Suggestion))
    return any(seen) or round.items.exclude(use="").exists()


def widen(round: Round, dialogue_ids: Collection[int]) -> None:
    """Shows every candidate of these dialogues, in a round that has not begun."""
    items.add_stored(round, list(dialogue_ids))
    query = "SELECT id, jsonb_array_length(candidates) FROM annotation_dialogue WHERE id = ANY(%s)"
    items.show(round, {pk: range(size) for pk, size in sql.rows(query, [list(dialogue_ids)])})
    slots.reconcile(round)


def new_round(
    study: Study,
    name: str,
    sampling: str,
    dialogue_ids: Collection[int],
    *,
    shown: Mapping[int, Sequence[int]] | None = None,
    questions: Sequence[int] = (),
) -> Round:
    """Of the items that have candidates."""
    round = rounds.following(study, name, sampling, questions)
    items.add_stored(round, list(dialogue_ids))
    if shown:
        items.show(round, shown)
    round.items.filter(candidates=[]).delete()
    slots.reconcile(round)
    return round
