"""The job that has two responders reply to held-out prompts, and rates and measures what they wrote."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from django.urls import reverse

from annotation.core.errors import Refused
from annotation.core.formatting import counted
from annotation.jobs import runner
from annotation.jobs.runner import Run
from annotation.models import Rater, Responder, Study
from annotation.schema.kinds import kind_of
from modelserve.classifiers import snapshots
from modelserve.llm.requests import escape_markers
from modelserve.responders import rating, records, writing
from modelserve.responders.evaluation import text_metrics
from modelserve.responders.rating import RatedReply
from modelserve.responders.writing import ReplyWriter
from modelserve.text import posts
from modelserve.text.posts import Post
from modelserve.workers import engine_errors
from reviews.findings import derived
from reviews.statistics.jackknife import Jackknife

SIDES = ("before", "after")


def held_out(study: Study, params: dict[str, Any], both: Sequence[Responder]) -> list[Post]:
    """Reference dialogues, but none whose words either responder was trained on in another study."""
    seen = {text for responder in both for text in records.trained_on(responder)["texts"]}
    ids = posts.choose(study, params["dialogues"], reference=True)[0]
    found = [post for post in posts.read(ids) if not seen & snapshots.hashes([post.turns[-1]["text"]])]
    if len(found) < 2:
        raise Refused(
            "A comparison needs at least two reference dialogues that neither responder was trained on."
        )
    return found


@runner.job("compare", queue="long", title="Comparing before and after", resumable=True)
def compare_responders(run: Run[Any]) -> Any:
    study, params = run.job.study, run.job.params
    both = [Responder.objects.get(pk=params[side]) for side in SIDES]
    given, texts, surprise = held_out(study, params, both), [], []
    for number, responder in enumerate(both):
        writer, start = ReplyWriter(responder, study), 0.4 * number
        replies = writer.replies(
            writer.requests(given), run.stage(f"{responder.name} is replying", start, start + 0.3)
        )
        texts.append([reply.text for reply in replies])
        surprise.append(
            _surprise(writer, given, run.stage("Working out perplexity", start + 0.3, start + 0.4))
        )
    rows = [row for row in range(len(given)) if all(own[row] for own in texts)]
    if len(rows) < 2:
        raise Refused("There are under two prompts to which both responders gave a usable reply.")
    kept, (before, after) = [given[row] for row in rows], ([own[row] for row in rows] for own in texts)
    replied = [
        RatedReply(post, text) for own in (before, after) for post, text in zip(kept, own, strict=True)
    ]
    rated = [_rated(run, rating.get(pk), both[1], replied) for pk in params["raters"]]
    names = [records.key_of(responder, study) for responder in both]
    return {
        "message": f"Compared {names[1]} with {names[0]} on {counted(len(kept), 'held-out prompt')}.",
        "names": names,
        "dialogues": [[post.dialogue, post.group % 2**48] for post in kept],
        "missing": [own.count("") for own in texts],
        "raters": rated,
        "wording": _wording(kept, before, after, [None if own is None else own[:, rows] for own in surprise]),
        "links": [["Before and after", reverse("outcome", args=[study.slug, run.job.pk])]],
    }


def _surprise(writer: ReplyWriter, given: Sequence[Post], report: Callable[[float], None]) -> Any:
    """Two rows: the log-likelihood of each dialogue's own reply, and its tokens. An endpoint cannot say."""
    if not writer.asker.is_local:
        return None
    from modelserve.llm import local

    responder, found = writer.responder, np.zeros((2, len(given)))
    model, most = (
        local.loaded(responder.settings["model"], responder.folder),
        responder.settings["max_tokens"],
    )
    pairs = {
        row: (
            model.chat.prompt(writing.messages_of(responder, post.turns))[most - model.room :],
            model.chat.reply(escape_markers(post.reference))[:most],
        )
        for row, post in enumerate(given)
        if post.reference
    }
    with engine_errors.as_refusals():
        found[:, list(pairs)] = (
            model.log_likelihoods(list(pairs.values()), report),
            [len(ids) for _, ids in pairs.values()],
        )
    return found


def _rated(run: Run[Any], rater: Rater, after: Responder, replied: list[RatedReply]) -> dict[str, Any]:
    question, against = rating.question_of(rater), after.settings.get("trained_against", [])
    values = rating.rate_replies(
        rater, run.job.study, replied, run.stage(f"Rating {rating.describe(rater)}", 0.8, 1)
    )
    names, own = kind_of(question).labels(question), rating.identity(rater)
    return {
        "rater": rating.describe(rater),
        "question": question.model_dump(mode="json"),
        "failing": [[names[label], rate] for label, rate in derived.counted_labels(question).items()],
        "trained_against": "it"
        if own in against
        else "its question"
        if own[:2] in [each[:2] for each in against]
        else "",
        "labels": [None if labels is None else [names[label] for label in labels] for labels in values],
    }


def _wording(kept: list[Post], before: list[str], after: list[str], surprise: list[Any]) -> list[Any]:
    """For each measure: its name, and its estimate before, after and as their difference."""
    every, group = list(range(len(kept))), np.array([post.group for post in kept])
    known = [row for row in every if kept[row].reference]
    references = [kept[row].reference for row in known]
    found: dict[str, tuple[list[int], list[Jackknife]]] = {}
    if len(known) > 1:
        for name, measure in {"BLEU": text_metrics.bleu, "ROUGE-L": text_metrics.rouge_l}.items():
            found[name] = known, [measure([own[row] for row in known], references) for own in (before, after)]
        if all(own is not None for own in surprise):
            found["Perplexity"] = known, [text_metrics.perplexity(*own[:, known]) for own in surprise]
    for n in (1, 2):
        found[f"Distinct-{n}"] = every, [text_metrics.distinct(own, n) for own in (before, after)]
    found["Words in a reply"] = every, [text_metrics.length(own) for own in (before, after)]
    return [
        [name, *(vars(each.estimate(group[rows])) for each in (first, second, second - first))]
        for name, (rows, (first, second)) in found.items()
    ]
