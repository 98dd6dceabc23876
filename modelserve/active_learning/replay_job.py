"""The job that replays a study's labels for one question."""

from typing import TypedDict

from annotation.jobs import runner
from annotation.jobs.runner import Run
from annotation.models import Job, Study
from annotation.schema.codebook import Question
from modelserve.active_learning.replay_results import ReplayResult
from modelserve.classifiers import questions, snapshots
from modelserve.text.features import Features
from reviews.votes import ballots


class ReplayParams(TypedDict):
    question: int


def start(*, study: Study, question: Question) -> Job:
    return replay_study.start(
        study=study, params={"question": questions.require_trainable(study, question).id}
    )


@runner.job("replay", queue="long", title="Replay")
def replay_study(run: Run[ReplayParams]) -> ReplayResult:
    # Imported on use, so that the web process does not load scikit-learn.
    from modelserve.active_learning import replay

    study = run.job.study
    question = study.codebook.by_id[run.params["question"]]
    snapshot = snapshots.take(study, ballots.load(study, clean=False)[question.id])
    features = Features(study, lambda share: run.report("Reading the texts", share))
    return {
        "message": f"Replayed {question.name}.",
        "strategies": replay.replay_strategies(snapshot, question, features, run.report),
    }
