"""Has any rater, of any study, rate replies that are in no item."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from annotation.core.errors import Refused
from annotation.models import Rater, Study
from annotation.schema.codebook import Question
from annotation.schema.kinds import kind_of
from annotation.schema.scenes import Scene, side
from modelserve.classifiers import versions
from modelserve.judges.verdicts import Judge
from modelserve.llm.requests import UsageEstimate
from modelserve.text import passages
from modelserve.text.features import Features
from modelserve.text.passages import Case
from modelserve.text.posts import Post


class RatedReply(NamedTuple):
    post: Post
    text: str


def question_of(rater: Rater) -> Question:
    return rater.study.codebook.by_id[rater.question]


def can_rate(rater: Rater) -> bool:
    question = question_of(rater)
    about_supporter = side(question.role or "supporter") == "supporter"
    return bool(rater.folder and not rater.pruned and about_supporter and kind_of(question).labels(question))


def get(pk: int) -> Rater:
    if rater := Rater.objects.select_related("study").filter(pk=pk, pruned=False).first():
        return rater
    raise Refused("One of the raters has been pruned since the job was started. Start it again with another.")


def describe(rater: Rater) -> str:
    return f"{question_of(rater).name} by {rater.label} of {rater.study.name}"


def identity(rater: Rater) -> list[Any]:
    """Its study, question and version, in a form that an archive keeps."""
    return [rater.study.created_at.timestamp(), rater.question, rater.version]


def _cases(rater: Rater, replies: Sequence[RatedReply]) -> list[Case]:
    """Each reply is set as the rater met those of its own study: as a candidate, or as the last turn."""
    question, found = question_of(rater), []
    for number, (post, text) in enumerate(replies):
        if question.about in ("candidate", "reply"):
            scene = Scene(post.turns, {0: {"text": text, "after": post.after}})
        else:
            scene = Scene([*post.turns, {"role": "supporter", "text": text}], {}, len(post.turns))
        found.append(Case(number, post.dialogue, post.group, scene))
    return found


def rate_replies(
    rater: Rater, study: Study, replies: Sequence[RatedReply], report: Callable[[float], None]
) -> list[list[int] | None]:
    """The labels that it gives each reply, or None where its verdict is missing."""
    question, cases, features = (
        question_of(rater),
        _cases(rater, replies),
        Features(study, report, keep=False),
    )
    if not cases:
        return []
    if rater.type.is_trained:
        version, units = versions.load_version(rater), list(passages.units_of(question, cases))
        said = version.say(units, version.model.scores([unit.passage for unit in units], features))
    else:
        said = Judge.of(rater, study).verdicts(cases, features, report).said
    kind = kind_of(question)
    return [
        next((kind.marked(kind.current(question, each["value"])) for each in said[case.item].values()), None)
        for case in cases
    ]


def estimate_usage(
    size: UsageEstimate, rater: Rater, study: Study, sample: Sequence[RatedReply], times: float
) -> None:
    if not rater.type.is_trained:
        size.add(Judge.of(rater, study).foreseen(_cases(rater, sample)), times)
