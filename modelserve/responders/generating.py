"""The job that has a responder reply to dialogues, and makes candidates of its replies."""

from collections import Counter, defaultdict
from typing import Any
from urllib.parse import urlencode

from django.urls import reverse

from annotation.codebooks import editing
from annotation.errors import Refused
from annotation.filters import counted
from annotation.jobs.runner import Run
from annotation.models import Responder, Round, Study
from annotation.scenes import Turn
from annotation.studies import candidates
from modelserve.language import asking
from modelserve.responders import posts, writing
from modelserve.responders.posts import Post
from modelserve.responders.writing import Writer
from reviews.strata import SOURCE

CHUNK = 256


def lacking(post: Post, responder: Responder, count: int) -> list[int]:
    """The samples that the dialogue does not have yet."""
    have = {
        each.get("meta", {}).get("sample") for each in post.candidates if each["source"] == responder.name
    }
    return [sample for sample in range(count) if sample + 1 not in have]


def run(run: Run) -> dict[str, Any]:
    study, params = run.job.study, run.job.params
    if "round" in run.job.result:
        return dict(run.job.result)
    responder = Responder.objects.get(pk=params["responder"])
    writer, (ids, sampling) = Writer(responder, study), posts.choose(study, params["dialogues"])
    replies, faults = defaultdict[int, list[Turn]](list), Counter[str]()
    for start in range(0, len(ids), CHUNK):
        some = ids[start : start + CHUNK]

        def report(share: float, start: int = start, size: int = len(some)) -> None:
            done = start + share * size
            run.report(f"Replied to {int(done):,} of {len(ids):,}", done / len(ids))

        report(0)
        wanted = [
            (p, n) for p in posts.read(some, params["latest"]) for n in lacking(p, responder, params["count"])
        ]
        written = writer.replies([writer.request(post.dialogue, post.turns, n) for post, n in wanted], report)
        for (post, sample), reply in zip(wanted, written, strict=True):
            if reply.text:
                replies[post.dialogue].append(writing.candidate(responder, post, reply, sample))
            faults["cut back to the last whole sentence" if reply.text else f"missing ({reply.fault})"] += (
                bool(reply.fault)
            )
    notes = "".join(
        f" {count:,} {'was' if count == 1 else 'were'} {what}." for what, count in faults.items() if count
    )
    if not replies:
        raise Refused(f"{responder.name} wrote no reply that could be used.{notes}")
    with editing.changing(study):
        added = candidates.append(replies, params["own_source"])
        round = _round(study, responder, params["dialogues"], list(added), sampling)
        usage = asking.usage(study, writer.asker.owner)
        total = sum(map(len, added.values()))
        findings = (
            f"{reverse('findings', args=[study.slug])}?{urlencode({'round': round.name, 'by': SOURCE})}"
        )
        result = {
            "message": (
                f"Added {total:,} replies to {counted(len(added), 'dialogue')}, "
                f"in the round {round.name}.{notes} "
            )
            + asking.usage_in_words(usage),
            "round": round.name,
            "replies": total,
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


def _round(
    study: Study, responder: Responder, chosen: dict[str, Any], ids: list[int], sampling: str
) -> Round:
    """A sample is a round of its own. A whole round takes the replies in, unless work on it has begun."""
    round = study.rounds.get(name=chosen["round"]) if chosen["round"] else study.rounds.get(number=1)
    if any(chosen[name] for name in ("size", "field", "ids")) or candidates.has_begun(round):
        return candidates.new_round(
            study, f"Replies of {responder.name}", sampling, ids, questions=round.questions
        )
    candidates.widen(round, ids)
    return round
