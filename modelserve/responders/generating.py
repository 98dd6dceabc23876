"""The job that has a responder reply to dialogues, and makes candidates of its replies."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

from django.urls import reverse

from annotation.codebooks import editing
from annotation.core.errors import Refused
from annotation.core.formatting import counted
from annotation.jobs import runner
from annotation.jobs.runner import Run
from annotation.models import Responder, Round, Study
from annotation.schema.scenes import Turn
from annotation.studies import candidates
from modelserve.llm import client
from modelserve.responders import records, refusals, sources, writing
from modelserve.responders.writing import ReplyWriter
from modelserve.text import posts
from modelserve.text.posts import Post
from reviews.votes.strata import SOURCE

CHUNK = 256
REFUSALS_NAMED = 10


def posts_of(dialogue_ids: Sequence[int], params: Mapping[str, Any]) -> Iterator[Post]:
    """Where the dialogue's own reply is to be a candidate, a model's reply with none beside it would stand out."""
    return posts.read(dialogue_ids, params["latest"], answered=bool(params["own_source"]))


def left_out(count: int, own_source: str) -> str:
    """Why `posts_of` passed over so many dialogues."""
    if not count:
        return ""
    dialogues = f"{counted(count, 'dialogue')} {'is' if count == 1 else 'are'} left out"
    if not own_source:
        return f"{dialogues}, because the seeker says nothing."
    return (
        f"{dialogues}, because the supporter never answers the seeker, and a model's reply that stood alone would "
        "give its source away. To have such replies labelled anyway, empty the source of the dialogue's own reply."
    )


def lacking(post: Post, source: str, count: int) -> list[int]:
    """The samples that the dialogue does not have yet."""
    have = {each.get("meta", {}).get("sample") for each in post.candidates if each["source"] == source}
    return [sample for sample in range(count) if sample + 1 not in have]


@runner.job("respond", queue="long", title="Writing replies", resumable=True)
def generate_replies(run: Run[Any]) -> Any:
    study, params = run.job.study, run.job.params
    if "round" in run.job.result:
        return dict(run.job.result)
    responder = Responder.objects.get(pk=params["responder"])
    source = records.key_of(responder, study)
    writer, (ids, sampling) = ReplyWriter(responder, study), posts.choose(study, params["dialogues"])
    replies, faults = defaultdict[int, list[Turn]](list), Counter[str]()
    refused_keys: list[str] = []
    unusable = len(ids)
    for start in range(0, len(ids), CHUNK):
        some = ids[start : start + CHUNK]

        def report(share: float, start: int = start, size: int = len(some)) -> None:
            done = start + share * size
            run.report(f"Replied to {int(done):,} of {len(ids):,}", done / len(ids))

        report(0)
        usable = list(posts_of(some, params))
        unusable -= len(usable)
        wanted = [(post, sample) for post in usable for sample in lacking(post, source, params["count"])]
        written = writer.replies([writer.request(post.dialogue, post.turns, n) for post, n in wanted], report)
        for (post, sample), reply in zip(wanted, written, strict=True):
            if refusals.is_refusal(reply.text):
                refused_keys.append(post.key)
                if not params.get("keep_refusals"):
                    continue
            if reply.text:
                replies[post.dialogue].append(writing.candidate(source, post, reply, sample))
            if reply.fault:
                faults[
                    "cut back to the last whole sentence" if reply.text else f"missing ({reply.fault})"
                ] += 1
    sentences = [
        *(f"{count:,} {'was' if count == 1 else 'were'} {what}." for what, count in faults.items()),
        _on_refusals(refused_keys, kept=bool(params.get("keep_refusals"))),
        left_out(unusable, params["own_source"]),
    ]
    notes = "".join(f" {sentence}" for sentence in sentences if sentence)
    if not replies:
        raise Refused(f"{source} wrote no reply that could be used.{notes}")
    with editing.changing(study):
        sources.check_replies(study, source, params["own_source"])
        added = candidates.append(replies, params["own_source"])
        round = _round(study, responder, params["dialogues"], list(added), sampling)
        usage = client.usage(study, writer.asker.owner)
        total = sum(map(len, added.values()))
        findings = (
            f"{reverse('findings', args=[study.slug])}?{urlencode({'round': round.name, 'by': SOURCE})}"
        )
        result = {
            "message": (
                f"Added {total:,} replies to {counted(len(added), 'dialogue')}, "
                f"in the round {round.name}.{notes} "
            )
            + client.usage_in_words(usage),
            "round": round.name,
            "replies": total,
            "refusals": len(refused_keys),
            **usage,
            "links": [
                ["Label them", reverse("label", args=[study.slug])],
                ["Label rates by source", findings],
            ],
        }
        # Saved with the replies, so that an attempt which dies just after this is not made again.
        run.confirm()
        run.save(result=result)
    return result


def _on_refusals(dialogue_keys: Sequence[str], *, kept: bool) -> str:
    if not dialogue_keys:
        return ""
    count = len(dialogue_keys)
    named = ", ".join(dialogue_keys[:REFUSALS_NAMED]) + " and others" * (count > REFUSALS_NAMED)
    reads = (
        "1 reads as a refusal to help, and was"
        if count == 1
        else f"{count:,} read as refusals to help, and were"
    )
    if kept:
        return f"{reads} kept, marked as such in the metadata ({named})."
    return f"{reads} left out ({named}). To have them labelled, generate again and keep refusals."


def base_round(study: Study, chosen: Mapping[str, Any]) -> Round:
    return study.rounds.get(name=chosen["round"]) if chosen["round"] else study.rounds.get(number=1)


def is_whole_round(chosen: Mapping[str, Any]) -> bool:
    return not any(chosen[name] for name in ("size", "field", "ids"))


def _round(
    study: Study, responder: Responder, chosen: dict[str, Any], ids: list[int], sampling: str
) -> Round:
    """A sample is a round of its own. A whole round takes the replies in, unless work on it has begun."""
    round = base_round(study, chosen)
    if not is_whole_round(chosen) or candidates.has_begun(round):
        return candidates.new_round(
            study, f"Replies of {responder.name}", sampling, ids, questions=round.questions
        )
    candidates.show_all_candidates(round, ids)
    return round
