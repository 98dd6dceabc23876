"""Draws candidates from the responder, has raters find the unhelpful ones, and teaches it to prefer the rest."""

from dataclasses import replace
from typing import Any

from annotation.core.errors import Refused
from annotation.core.formatting import counted
from annotation.jobs.runner import Run
from modelserve.engine import muffin
from modelserve.engine.muffin import Context
from modelserve.llm.requests import Reply
from modelserve.responders import rating
from modelserve.responders.rating import RatedReply
from modelserve.responders.tuning.context import TuningContext
from modelserve.responders.writing import ReplyWriter
from modelserve.text import posts
from modelserve.text.posts import Post
from reviews.findings import derived

DRAWS = 3


def teach(run: Run[Any]) -> TuningContext:
    lesson = TuningContext(run, sequences=run.job.params["candidates"] + 1, causal_only=False)
    study, params = lesson.study, lesson.params
    given = list(posts.read(posts.choose(study, params["dialogues"], reference=False)[0]))
    drawn = _draw(lesson, given)
    unhelpful = iter(
        _judge(
            lesson, [RatedReply(post, text) for post, own in zip(given, drawn, strict=True) for text in own]
        )
    )
    contexts, verdicts = [], list[bool | None]()
    for post, own in zip(given, drawn, strict=True):
        judged = [
            (lesson.reply(reply.text, ended=not reply.fault), next(unhelpful)) for reply in own.values()
        ]
        verdicts += [verdict for _, verdict in judged]
        good, bad = ([ids for ids, verdict in judged if verdict is wanted] for wanted in (False, True))
        if post.reference or (good and bad):
            contexts.append(
                Context(
                    lesson.prompt(post.turns),
                    lesson.reply(post.reference) if post.reference else (),
                    good,
                    bad,
                )
            )
            lesson.learns_from(post.key, post.turns)
    counts = {
        "helpful": verdicts.count(False),
        "unhelpful": verdicts.count(True),
        "missing": verdicts.count(None),
    }
    if not any(context.helpful and context.unhelpful for context in contexts):
        found = ", ".join(f"{count:,} {name}" for name, count in counts.items())
        raise Refused(
            f"No dialogue drew both a helpful and an unhelpful candidate ({found}), so there is nothing to contrast."
        )
    lesson.train(contexts, 0.5, lambda course: muffin.train(lesson.pupil, contexts, course))
    lesson.scores |= {"learnt_from": counted(len(contexts), "dialogue"), "candidates": counts}
    return lesson


def _draw(lesson: TuningContext, given: list[Post]) -> list[dict[str, Reply]]:
    """For each post, distinct candidates by their text. It samples freely, and again where there are too few."""
    writer, wanted = ReplyWriter(lesson.base, lesson.study), lesson.params["candidates"]
    found: list[dict[str, Reply]] = [{} for _ in given]
    for attempt in range(DRAWS):
        places = [
            (place, attempt * wanted + n) for place, own in enumerate(found) for n in range(wanted - len(own))
        ]
        requests = [
            replace(writer.request(given[p].dialogue, given[p].turns, n), temperature=1.0, top_p=0.95)
            for p, n in places
        ]
        report = lesson.run.stage("Drawing candidates", 0.3 * bool(attempt), 0.3)
        for (place, _), reply in zip(places, writer.replies(requests, report), strict=True):
            if reply.text:
                found[place].setdefault(reply.text, reply)
    return found


def _judge(lesson: TuningContext, replies: list[RatedReply]) -> list[bool | None]:
    """Whether each is unhelpful. With a verdict missing and none against it, that is not known."""
    raters, facets = list(map(rating.get, lesson.params["raters"])), []
    lesson.learns_against(raters)
    for number, rater in enumerate(raters):
        step = 0.2 / len(raters)
        report = lesson.run.stage(
            f"Rating {rating.describe(rater)}", 0.3 + number * step, 0.3 + (number + 1) * step
        )
        failing = derived.counted_labels(rating.question_of(rater)).keys()
        facets.append(
            [
                None if own is None else bool(failing & own)
                for own in rating.rate_replies(rater, lesson.study, replies, report)
            ]
        )
    return [True if True in own else None if None in own else False for own in zip(*facets, strict=True)]
