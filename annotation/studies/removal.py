"""Deletes dialogues: those of an import that is undone, or one that its writer wants erased."""

from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils.module_loading import import_string

from annotation import sql, storage
from annotation.codebooks import editing
from annotation.errors import Refused, quoted
from annotation.files import uploads
from annotation.jobs import runner
from annotation.labelling import checks
from annotation.models import Dialogue, Job, Study
from annotation.text import hash64

ITEMS = "SELECT id FROM annotation_item WHERE dialogue_id = ANY(%(ids)s::bigint[])"
OF_ITEMS = ["answer", "slot", "lease", "suggestion", "decision", "note"]


def remove(study: Study, dialogue_ids: list[int]) -> None:
    """In plain SQL, since the ORM would load every row first. The caller locks the study."""
    params = {"ids": sql.as_array(dialogue_ids)}
    sql.rows(f"SELECT count(*) FROM ({ITEMS} FOR UPDATE) locked", params)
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
    study.dialogue_count -= len(dialogue_ids)
    study.checks = list(checks.of(study).values_list("use", flat=True).distinct())
    study.save(update_fields=["dialogue_count", "checks"])


def erase(*, study: Study, key: str, actor: str = "") -> dict[str, Any]:
    """Gives what still carries the dialogue and is beyond its reach."""
    with editing.changing(study):
        if (dialogue := study.dialogues.filter(key=key).first()) is None:
            raise Refused(f"The study has no dialogue {quoted(key)}.")
        # A job that is under way has read the text, and could store what it made of it.
        for job in study.jobs.filter(state__in=runner.ACTIVE):
            runner.cancel(job=job)
        imported = (
            study.jobs.filter(pk=dialogue.batch or 0).values_list("created_at", flat=True).first()
            or study.created_at
        )
        copies = study.events.filter(action__in=["export", "backup"], created_at__gt=imported).order_by("pk")
        remaining = {
            "models": _trained_on(study, dialogue),
            "copies": [
                f"{each.created_at:%d %b %Y %H:%M} UTC: {each.action} ({each.detail}) by {each.actor or 'a command'}"
                for each in copies
            ],
            "duplicates": list(
                study.dialogues.filter(fingerprint=dialogue.fingerprint)
                .exclude(pk=dialogue.pk)
                .values_list("key", flat=True)
            ),
        }
        for name in settings.ON_ERASURE:
            import_string(name)(dialogue)
        _unquote(study, dialogue)
        remove(study, [dialogue.pk])
        study.erased.append(hash64(key))
        study.save(update_fields=["erased"])
        # Messages about a file's problems quote it.
        imports = study.jobs.filter(kind="import")
        imports.exclude(error="").update(error="The details were erased with a dialogue.")
        for job in imports.filter(state=Job.State.DONE):
            job.result["message"] = job.result.get("message", "").split("\n")[0]
            job.save(update_fields=["result"])
        study.events.create(actor=actor, action="erasure", detail=key)
        transaction.on_commit(lambda: uploads.discard(study.jobs.all()))
    return remaining


def _trained_on(study: Study, dialogue: Dialogue) -> list[str]:
    items = set(dialogue.items.values_list("pk", flat=True))
    return [
        f"{study.codebook.by_id[rater.question].name}: {rater.label}"
        for rater in study.raters.exclude(folder="").order_by("pk")
        if any(item in items for item, _ in storage.snapshot(rater.folder)["units"])
    ] + [
        f"the responder {responder.name}"
        for responder in study.responders.exclude(folder="").order_by("pk")
        if hash64(dialogue.key) in storage.snapshot(responder.folder)["dialogues"]
    ]


def _unquote(study: Study, dialogue: Dialogue) -> None:
    """Takes it out of every version of the codebook that has it as an example."""
    texts = [" ".join(part["text"].split()) for part in (*dialogue.turns, *dialogue.candidates)]

    def strip(spec: dict[str, Any]) -> dict[str, Any]:
        for option in (option for question in spec["questions"] for option in question.get("options", [])):
            quotes = [
                e
                for e in option.get("examples", [])
                if e in texts or (e.endswith("…") and any(t.startswith(e[:-1]) for t in texts))
            ]
            if quotes:
                option["examples"] = [example for example in option["examples"] if example not in quotes]
        return spec

    if dialogue.items.filter(use="example").exists():
        editing.revise(
            study=study, data=strip(study.codebook.model_dump(mode="json")), version=study.codebook_version
        )
        for version in study.codebook_versions.all():
            version.spec = strip(version.spec)
            version.save(update_fields=["spec"])


def summary(remaining: dict[str, list[str]]) -> str:
    parts = {
        "models": "These models were trained on it",
        "copies": "These copies were made while it was here, and you must deal with them yourself",
        "duplicates": "These dialogues have the same turns, and are still here",
    }
    lines = [f"{words}: {'; '.join(remaining[name])}." for name, words in parts.items() if remaining[name]]
    return "\n".join(
        [
            "Erased, with its answers and cached features.",
            *(lines or ["No model, export or backup is known to carry it."]),
        ]
    )
