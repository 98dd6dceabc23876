"""Draws candidates from the responder, has raters find the unhelpful ones, and trains it to prefer the rest."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from annotation.core.errors import Refused
from annotation.core.formatting import counted
from annotation.jobs.runner import Run
from modelserve.engine import muffin
from modelserve.llm.requests import Reply
from modelserve.responders import rating, writing
from modelserve.responders.rating import RatedReply
from modelserve.responders.tuning.context import TuningContext
from modelserve.responders.tuning.params import MuffinParams, TuneParams
from modelserve.responders.writing import ReplyWriter
from modelserve.text import posts
from modelserve.text.posts import Post
from reviews.findings import derived

MAX_DRAW_ATTEMPTS = 3


def train(run: Run[TuneParams]) -> TuningContext:
    params = cast(MuffinParams, run.params)
    context = TuningContext(run, sequences=params["candidates"] + 1, causal_only=False)
    dialogue_ids, _ = posts.choose(context.study, params["dialogues"], reference=False)
    prompts = list(posts.read(dialogue_ids))
    drawn = list(zip(prompts, _draw_candidates(context, prompts, params["candidates"]), strict=True))
    to_rate = [RatedReply(post, reply.text) for post, candidates in drawn for reply in candidates]
    verdicts = _find_unhelpful(context, params["raters"], to_rate)
    unread_verdicts = iter(verdicts)
    examples = []
    for post, candidates in drawn:
        helpful = []
        unhelpful = []
        for reply in candidates:
            ids = context.reply_ids(reply.text, ended=not reply.fault)
            is_unhelpful = next(unread_verdicts)
            if is_unhelpful:
                unhelpful.append(ids)
            elif is_unhelpful is not None:
                helpful.append(ids)
        if post.reference or (helpful and unhelpful):
            reference = context.reply_ids(post.reference) if post.reference else ()
            examples.append(muffin.Context(context.prompt_ids(post.turns), reference, helpful, unhelpful))
            context.record_dialogue(post.key, post.turns)
    counts = {
        "helpful": verdicts.count(False),
        "unhelpful": verdicts.count(True),
        "missing": verdicts.count(None),
    }
    if not any(example.helpful and example.unhelpful for example in examples):
        tally = ", ".join(f"{count:,} {name}" for name, count in counts.items())
        problem = (
            f"No dialogue drew both a helpful and an unhelpful candidate ({tally}), "
            "so there is nothing to contrast."
        )
        if counts["missing"]:
            problem += (
                " A verdict is missing when a judge refuses, fails or runs out of tokens."
                " Try the judge on a few items to see which."
            )
        raise Refused(problem)
    context.train(examples, 0.5, lambda config: muffin.train(context.lora, examples, config))
    context.scores["learnt_from"] = counted(len(examples), "dialogue")
    context.scores["candidates"] = counts
    return context


def _draw_candidates(context: TuningContext, prompts: list[Post], count: int) -> list[list[Reply]]:
    """Up to `count` distinct replies to each prompt. It samples freely, and again where it got too few."""
    writer = ReplyWriter(context.base, context.study)
    replies_by_text: list[dict[str, Reply]] = [{} for _ in prompts]
    all_replies = []
    for attempt in range(MAX_DRAW_ATTEMPTS):
        rows = []
        requests = []
        for row, post in enumerate(prompts):
            for sample in range(count - len(replies_by_text[row])):
                request = writer.request(post.dialogue, post.turns, attempt * count + sample)
                rows.append(row)
                requests.append(replace(request, temperature=1.0, top_p=0.95))
        report = context.run.stage("Drawing candidates", 0.3 if attempt else 0, 0.3)
        for row, reply in zip(rows, writer.replies(requests, report), strict=True):
            all_replies.append(reply)
            if reply.text:
                replies_by_text[row].setdefault(reply.text, reply)
    if not any(len(replies) > 1 for replies in replies_by_text) and (
        explanation := writing.explain_missing(context.base, all_replies)
    ):
        raise Refused(f"No dialogue drew two candidates to contrast. {explanation}")
    return [list(replies.values()) for replies in replies_by_text]


def _find_unhelpful(
    context: TuningContext, rater_ids: list[int], replies: list[RatedReply]
) -> list[bool | None]:
    """Whether each reply is unhelpful, or None where that is not known."""
    raters = list(map(rating.load_rater, rater_ids))
    context.record_raters(raters)
    failures_by_rater = []
    for number, rater in enumerate(raters):
        step = 0.2 / len(raters)
        report = context.run.stage(
            f"Rating {rating.describe(rater)}", 0.3 + number * step, 0.3 + (number + 1) * step
        )
        failing_labels = derived.counted_labels(rating.question_of(rater)).keys()
        failures_by_rater.append(
            [
                None if labels is None else bool(failing_labels & labels)
                for labels in rating.rate_replies(rater, context.study, replies, report)
            ]
        )
    return [_fails_any(failures) for failures in zip(*failures_by_rater, strict=True)]


def _fails_any(failures: Sequence[bool | None]) -> bool | None:
    """One failed facet makes a reply unhelpful. Otherwise, one missing verdict leaves it unknown."""
    if True in failures:
        return True
    return None if None in failures else False
