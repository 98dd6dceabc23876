"""Learns from whole conversations with a simulated seeker, whose final emotion is the reward."""

from collections.abc import Callable
from typing import Any

from annotation.core.formatting import counted
from annotation.jobs.runner import Run
from annotation.models import Responder
from modelserve.engine import grpo
from modelserve.engine.grpo import Episode
from modelserve.responders.simulation import conversations, personas
from modelserve.responders.simulation.conversations import Seeker, SimulatedDialogue
from modelserve.responders.tuning.context import TuningContext
from modelserve.responders.writing import ReplyWriter


def teach(run: Run[Any]) -> TuningContext:
    params = run.job.params
    lesson = TuningContext(run, sequences=2 * params["rounds"])
    seeker = Seeker(ReplyWriter(Responder.objects.get(pk=params["seeker"]), lesson.study))
    cast, model = personas.read(params["personas"], "training"), lesson.pupil.model

    def play(cases: list[int], step: int) -> list[Episode]:
        own = [SimulatedDialogue(cast[case], step * len(cases) + place) for place, case in enumerate(cases)]
        episodes = [Episode(lesson.prompt(talk.turns)) for talk in own]

        def respond(places: list[int], _: Callable[[float], None]) -> list[str]:
            heard = [own[place].turns[-1]["text"] for place in places]
            most, seed = lesson.base.settings["max_tokens"], params["seed"] + step
            # Silence is a reply too, and the seeker should get to mind it.
            return [
                text or "..."
                for text in grpo.reply(
                    model, [episodes[p] for p in places], heard, max_tokens=most, seed=seed
                )
            ]

        conversations.simulate(
            own, respond, seeker, params["rounds"], lambda _: run.report(run.job.step, run.job.progress)
        )
        for episode, talk in zip(episodes, own, strict=True):
            episode.reward = talk.emotions[-1] / conversations.SUCCESS
        return episodes

    steps = lesson.train(
        cast, 0, lambda course: grpo.train(lesson.pupil, len(cast), play, course, group=params["group"])
    )
    lesson.scores |= {
        "learnt_from": f"talks with {counted(len(cast), 'persona')}",
        "rewards": [round(step["reward"], 4) for step in steps],
    }
    return lesson
