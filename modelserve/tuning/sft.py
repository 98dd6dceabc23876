"""Learns to write the replies that match a filter."""

from annotation.jobs.runner import Run
from modelserve.engine import tuning
from modelserve.tuning import material
from modelserve.tuning.lesson import Lesson


def teach(run: Run) -> Lesson:
    lesson = Lesson(run, sequences=4)
    examples = material.replies(lesson.study, lesson.params)
    for each in examples:
        lesson.learns_from(each.key, each.turns)
    lesson.learns_against(list(lesson.study.raters.exclude(name="").filter(name=lesson.params["rater"])))
    pairs = [(lesson.prompt(each.turns), lesson.reply(each.reply)) for each in examples]
    lesson.train(pairs, 0, lambda course: tuning.supervised(lesson.pupil, pairs, course))
    lesson.scores["learnt_from"] = f"{len(pairs):,} {'reply' if len(pairs) == 1 else 'replies'}"
    return lesson
