"""Learns to write the replies that match a filter."""

from typing import Any

from annotation.jobs.runner import Run
from modelserve.engine import tuning
from modelserve.responders.tuning import datasets
from modelserve.responders.tuning.context import TuningContext


def teach(run: Run[Any]) -> TuningContext:
    lesson = TuningContext(run, sequences=4)
    examples = datasets.replies(lesson.study, lesson.params)
    for each in examples:
        lesson.learns_from(each.key, each.turns)
    lesson.learns_against(list(lesson.study.raters.exclude(name="").filter(name=lesson.params["rater"])))
    pairs = [(lesson.prompt(each.turns), lesson.reply(each.reply)) for each in examples]
    lesson.train(pairs, 0, lambda course: tuning.train_sft(lesson.pupil, pairs, course))
    lesson.scores["learnt_from"] = f"{len(pairs):,} {'reply' if len(pairs) == 1 else 'replies'}"
    return lesson
