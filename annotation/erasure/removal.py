"""Deletes dialogues: those of an import that is undone, or one that its writer wants erased."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, TypedDict

from annotation.codebooks import editing
from annotation.core import storage
from annotation.core.errors import Refused, quoted
from annotation.core.hooks import Hook
from annotation.core.text import hash64
from annotation.db import sql
from annotation.imports import erased, uploads
from annotation.jobs import runner
from annotation.models import Dialogue, Item, Job, Rater, Study, locks
from annotation.queue import checks

DIALOGUES = "SELECT id FROM annotation_dialogue WHERE id = ANY(%(ids)s::bigint[])"
ITEMS = "SELECT id FROM annotation_item WHERE dialogue_id = ANY(%(ids)s::bigint[])"
OF_ITEMS = ["answer", "slot", "lease", "suggestion", "decision", "note"]
# A short post counts only between single exchanges, since any longer chat may open with "Hello".
DUPLICATES = """
SELECT key FROM annotation_dialogue WHERE study_id = %(study)s AND id <> %(id)s AND (
    fingerprint = %(fingerprint)s
    OR %(is_telling)s AND turns @> %(as_turns)s::jsonb
    OR (%(is_telling)s OR %(is_exchange)s AND jsonb_array_length(turns) <= 2)
        AND lower(translate(turns -> 0 ->> 'text', %(spacing)s, '')) = lower(translate(%(post)s, %(spacing)s, '')))
ORDER BY id
"""


@dataclass
class Removal:
    """What is about to go."""

    study: Study
    dialogue_ids: list[int]
    # For an import that is undone: when it finished, and each (item, cell) that it labelled on dialogues that stay.
    imported_at: datetime | None = None
    labelled_cells: set[tuple[int, str]] = field(default_factory=set)
    # Each (codebook version, question id) that quoted one of the dialogues as an example.
    quoted_in: set[tuple[int, int]] = field(default_factory=set)

    @property
    def is_undo(self) -> bool:
        return self.imported_at is not None

    @cached_property
    def item_ids(self) -> list[int]:
        return [item for (item,) in sql.rows(ITEMS, {"ids": sql.as_array(self.dialogue_ids)})]

    @cached_property
    def raters(self) -> list[Rater]:
        """Those that were trained on it, or had it as an example."""
        item_ids = set(self.item_ids)
        raters = self.study.raters.exclude(folder="").order_by("pk")
        return [
            rater
            for rater in (raters.filter(created_at__gt=self.imported_at) if self.imported_at else raters)
            if any(
                item in item_ids or (item, cell) in self.labelled_cells
                for item, cell in storage.snapshot(rater.folder)["units"]
            )
        ]

    def other_models(self) -> list[str]:
        """Responders that were tuned on it, and other studies' copies of `raters`, known by their snapshot."""
        digests = [rater.settings["snapshot"] for rater in self.raters if "snapshot" in rater.settings]
        borrowed = Rater.objects.filter(settings__snapshot__in=digests).exclude(study=self.study)
        names = [f"{describe(rater)}, in the study {rater.study.slug}" for rater in borrowed.order_by("pk")]
        if tuned := self.study.responders.exclude(folder="").order_by("pk"):
            keys = set(
                map(
                    hash64,
                    self.study.dialogues.filter(pk__in=self.dialogue_ids).values_list("key", flat=True),
                )
            )
            names += [
                f"the responder {responder.name}"
                for responder in tuned
                if not keys.isdisjoint(storage.snapshot(responder.folder)["dialogues"])
            ]
        return names


# Called before an erasure or an undo deletes its dialogues, to drop whatever was made from them.
ON_REMOVAL = Hook[Callable[[Removal], None]]()
# Called with a dialogue that has been erased, to erase its copies in other studies.
ON_ERASURE = Hook[Callable[[Dialogue], None]]()


def describe(rater: Rater) -> str:
    return f"{rater.study.codebook.by_id[rater.question].name}: {rater.label}"


def remove(removal: Removal) -> None:
    """The caller holds a transaction from `editing.changing`."""
    study = removal.study
    locks.lock_team(study)
    runner.interrupt(study.jobs.filter(kind__in=runner.kinds_where(lambda kind: kind.restarts_on_removal)))
    _unquote(removal)
    for forget in ON_REMOVAL:
        forget(removal)
    _delete_rows(removal.dialogue_ids)
    study.dialogue_count -= len(removal.dialogue_ids)
    study.checks = list(checks.all_checks(study).values_list("use", flat=True).distinct())
    study.save(update_fields=["dialogue_count", "checks"])


def _delete_rows(dialogue_ids: list[int]) -> None:
    """In plain SQL, since the ORM would load every row first."""
    params = {"ids": sql.as_array(dialogue_ids)}
    # A reviewer who is only reading holds no member's row, yet records an exposure that refers to the dialogue.
    sql.rows(f"SELECT count(*) FROM ({DIALOGUES} ORDER BY id FOR UPDATE) locked", params)
    answers = f"SELECT id FROM annotation_answer WHERE item_id IN ({ITEMS})"
    sql.rows(f"DELETE FROM annotation_revision WHERE answer_id IN ({answers})", params)
    for table in OF_ITEMS:
        sql.rows(f"DELETE FROM annotation_{table} WHERE item_id IN ({ITEMS})", params)
    for table, column in [
        ("item", "dialogue_id"),
        ("exposure", "dialogue_id"),
        ("measurement", "dialogue_id"),
        ("dialogue", "id"),
    ]:
        sql.rows(f"DELETE FROM annotation_{table} WHERE {column} = ANY(%(ids)s::bigint[])", params)


def _unquote(removal: Removal) -> None:
    """Takes the dialogues out of every version of the codebook that has one as an example."""
    study, texts = removal.study, _quotable_texts(removal)

    def is_quote(example: str) -> bool:
        return example in texts or (
            example.endswith("…") and any(text.startswith(example[:-1]) for text in texts)
        )

    def strip(spec: dict[str, Any]) -> set[int]:
        """Gives the ids of the questions that it changed."""
        changed = set()
        for question in spec["questions"]:
            for option in question.get("options", []):
                if any(map(is_quote, option.get("examples", []))):
                    option["examples"] = [example for example in option["examples"] if not is_quote(example)]
                    changed.add(question["id"])
        return changed

    if strip(present := study.codebook.model_dump(mode="json")):
        editing.revise(study=study, data=present, version=study.codebook_version)
    for version in study.codebook_versions.all():
        if questions := strip(version.spec):
            removal.quoted_in.update((version.number, question) for question in questions)
            version.save(update_fields=["spec"])


def _quotable_texts(removal: Removal) -> set[str]:
    """Those of the dialogues that were made examples. An erasure also finds a text that was pasted in by hand."""
    examples = set(
        checks.all_checks(removal.study).filter(use=Item.Use.EXAMPLE).values_list("dialogue", flat=True)
    )
    searched = examples.intersection(removal.dialogue_ids) if removal.is_undo else removal.dialogue_ids
    return {
        " ".join(part["text"].split())
        for dialogue in removal.study.dialogues.filter(pk__in=searched)
        for part in (*dialogue.turns, *dialogue.candidates)
        if dialogue.pk in examples or erased.is_telling(part["text"])
    }


class Notice(TypedDict):
    """What still carries an erased dialogue, and what else went with it."""

    models: list[str]
    copies: list[str]
    duplicates: list[str]
    uploads: list[str]


def erase(*, study: Study, key: str, actor: str = "") -> Notice:
    with editing.changing(study):
        if (dialogue := study.dialogues.filter(key=key).first()) is None:
            raise Refused(f"The study has no dialogue {quoted(key)}.")
        # The slow reading comes before `remove`, which holds labelling up.
        removal = Removal(study, [dialogue.pk])
        models = [*map(describe, removal.raters), *removal.other_models()]
        duplicates = _duplicates(dialogue)
        remove(removal)
        erased.remember(dialogue, post_remains=bool(duplicates))
        for erase_copies in ON_ERASURE:
            erase_copies(dialogue)
        discarded = uploads.discard(study.jobs.all())
        _scrub_import_messages(study)
        study.events.create(actor=actor, action="erasure", detail=key)
        return Notice(models=models, copies=_copies(dialogue), duplicates=duplicates, uploads=discarded)


def _duplicates(dialogue: Dialogue) -> list[str]:
    """The ids of dialogues with the same turns, or the same post under another reply."""
    post = erased.post_of(dialogue.turns)
    params = {
        "study": dialogue.study_id,
        "id": dialogue.pk,
        "fingerprint": dialogue.fingerprint,
        "post": post,
        "as_turns": sql.as_json([{"text": post}]),
        "is_telling": erased.is_telling(post),
        "is_exchange": len(dialogue.turns) <= 2,
        "spacing": " \t\r\n\xa0",
    }
    return [key for (key,) in sql.rows(DUPLICATES, params)]


def _copies(dialogue: Dialogue) -> list[str]:
    study = dialogue.study
    imported_at = study.jobs.filter(pk=dialogue.batch or 0).values_list("created_at", flat=True).first()
    events = study.events.filter(
        action__in=["export", "backup"], created_at__gt=imported_at or study.created_at
    )
    return [
        f"{event.created_at:%d %b %Y %H:%M} UTC: {event.action} ({event.detail}) by {event.actor or 'a command'}"
        for event in events.order_by("pk")
    ]


def _scrub_import_messages(study: Study) -> None:
    """Messages about a file's problems quote it."""
    imports = study.jobs.filter(kind="import")
    imports.exclude(error="").update(error="The details were erased with a dialogue.")
    for job in imports.filter(state=Job.State.DONE):
        job.result["message"] = job.result.get("message", "").split("\n")[0]
        job.save(update_fields=["result"])


def paragraphs(notice: Notice) -> list[tuple[str, list[str]]]:
    """Each is a sentence without its full stop, and the names that it introduces."""
    lists = {
        "These dialogues have the same post or the same turns, and are still here": notice["duplicates"],
        "These models were trained on it, or had it as an example": notice["models"],
        "These copies were made while it was here, and you must deal with them yourself": notice["copies"],
        "These uploads could have held it, so they were deleted before being imported": notice["uploads"],
    }
    opening = [
        "The dialogue is erased, with its answers, notes and cached features, and what language models said of it"
    ]
    if not (notice["models"] or notice["copies"]):
        opening.append("No model, export or backup is known to carry it")
    return [(words, []) for words in opening] + [(words, names) for words, names in lists.items() if names]


def summary(notice: Notice) -> str:
    return "\n".join(sentence(words, names) for words, names in paragraphs(notice))


def sentence(words: str, names: list[str]) -> str:
    return f"{words}: {'; '.join(names)}." if names else f"{words}."
