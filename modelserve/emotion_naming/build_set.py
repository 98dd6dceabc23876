"""The job that makes a masked set of a study's seeker turns, as a study of its own."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import orjson
from django.conf import settings
from django.urls import reverse

from annotation.codebooks import editing
from annotation.core.errors import Refused
from annotation.core.formatting import counted
from annotation.core.text import hash64
from annotation.db import sql
from annotation.imports import uploads
from annotation.imports.mapping import Mapping
from annotation.jobs import runner
from annotation.jobs.runner import Run
from annotation.models import Member, Study
from annotation.schema import codebook_files
from annotation.schema.scenes import side
from annotation.studies import setup
from modelserve.emotion_naming import masking
from modelserve.emotion_naming.masking import Token
from modelserve.text import posts
from modelserve.workers import engine_errors
from reviews.emotion_naming import masked_sets

# With room for a model's own marks, under the 512 that most encoders take.
MOST_TOKENS = 500
DIALOGUES = """SELECT d.id, key, "group", reference, turns::text
               FROM unnest(%s::bigint[]) WITH ORDINALITY wanted (id, place)
               JOIN annotation_dialogue d USING (id) ORDER BY place"""
CODEBOOK = {
    "title": "Naming feelings",
    "source": "After arXiv 2509.09593",
    "guidelines": (
        "The writer named a feeling where you see the line. "
        f"Any other that they named is shown as {masked_sets.OTHER}."
    ),
    "questions": [
        {
            "id": masked_sets.FEELING,
            "name": "feeling",
            "kind": "text",
            "prompt": "Which one word did the writer use in the blank?",
        },
        {
            "id": masked_sets.BETTER,
            "name": "better_word",
            "kind": "preference",
            "prompt": "Which word fits the blank better?",
            "on_request": True,
        },
    ],
}
CARE = ("notice", "topics", "break_minutes", "daily_minutes")


class Mask(NamedTuple):
    dialogue: int
    key: str
    group: int
    reference: bool
    turn: int
    text: str
    found: list[Token]
    target: Token


def masks(dialogue_ids: Sequence[int], left_out: Sequence[str]) -> Iterator[Mask]:
    """A turn that several dialogues repeat gives its masks once."""
    seen = set()
    for batch in sql.batches(DIALOGUES, [sql.as_array(dialogue_ids)]):
        for pk, key, group, reference, turns in batch:
            for number, turn in enumerate(orjson.loads(turns)):
                if side(turn["role"]) != "supporter" and (digest := hash64(turn["text"])) not in seen:
                    seen.add(digest)
                    found = masking.masks(turn["text"])
                    yield from (
                        Mask(pk, key, group, reference, number, turn["text"], found, t)
                        for t in found
                        if t.word not in left_out
                    )


@runner.job("mask", queue="long", title="Building a masked set")
def build_masked_set(run: Run[Any]) -> Any:
    study, params = run.job.study, run.job.params
    if "links" in run.job.result:
        return dict(run.job.result)
    with engine_errors.as_refusals():
        from modelserve.engine import runtime

        tokenizer = runtime.tokenizer(settings.ENCODER)
    chosen = list(islice(masks(posts.choose(study, {})[0], params["leave_out"]), params["size"]))
    if not chosen:
        raise Refused("No seeker here names a feeling in a way that can be masked.")
    report = run.stage("Masking", 0, 0.8)
    with TemporaryDirectory() as folder:
        with (path := Path(folder) / "masked.jsonl").open("wb") as file:
            for number, mask in enumerate(chosen):
                report(number / len(chosen))
                file.write(_record(mask, lambda text: len(tokenizer.encode(text)) <= MOST_TOKENS))
        with editing.changing(study):
            made = _new_study(study, params["name"])
            uploads.import_now(study=made, paths=[path], mapping=Mapping())
            _bring_team(study, made)
            result = {
                "message": f"Made the study {made.name}, with {counted(len(chosen), 'blank')}.",
                "slug": made.slug,
                "links": [["Open it", reverse("feelings", args=[made.slug])]],
            }
            run.confirm()
            run.save(result=result)
    return result


def _record(mask: Mask, fits: Callable[[str], bool]) -> bytes:
    record = {
        "id": f"{mask.key[:450]}/{mask.turn}/{mask.target.start}",
        "reference": mask.reference,
        "meta": {masked_sets.WORD: mask.target.word, masked_sets.ORIGIN: mask.key, "group": str(mask.group)},
        "turns": [{"role": "seeker", "text": masking.blanked(mask.text, mask.found, mask.target, fits)}],
    }
    return orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)


def _new_study(study: Study, name: str) -> Study:
    made = setup.create(
        slug=setup.free_slug(name),
        name=name,
        codebook=codebook_files.from_data(CODEBOOK),
        mode=Study.Mode.BLIND,
        seed=study.seed,
    )
    setup.configure(study=made, **{name: getattr(study, name) for name in CARE})
    made.measures.create(kind=masked_sets.KIND, settings={"origin": study.created_at.isoformat()})
    return made


def _bring_team(study: Study, made: Study) -> None:
    """With what each of them cannot read. Prolific's participants were paid for the other study alone."""
    for member in study.members.filter(user__isnull=False, prolific="").exclude(state=Member.State.REMOVED):
        unread = study.dialogues.filter(pk__in=member.declined).values_list("key", flat=True)
        declined = made.dialogues.filter(**{f"meta__{masked_sets.ORIGIN}__in": list(unread)}).values_list(
            "pk", flat=True
        )
        own = {
            name: getattr(member, name)
            for name in ("user", "name", "role", "state", "avoids", "daily_minutes")
        }
        made.members.create(**own, declined=list(declined))
