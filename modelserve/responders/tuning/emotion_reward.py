"""The responder learns from whole conversations with a simulated seeker, whose final emotion is the reward."""

from typing import cast

from annotation.core.formatting import counted
from annotation.jobs.runner import Run
from annotation.models import Responder
from modelserve.engine import grpo
from modelserve.engine.grpo import Episode
from modelserve.llm.requests import ReportProgress
from modelserve.responders.simulation import conversations
from modelserve.responders.simulation.conversations import Seeker, SimulatedDialogue
from modelserve.responders.simulation.personas import read_personas
from modelserve.responders.tuning.context import TuningContext
from modelserve.responders.tuning.params import EmotionRewardParams, TuneParams
from modelserve.responders.writing import ReplyWriter


def train(run: Run[TuneParams]) -> TuningContext:
    params = cast(EmotionRewardParams, run.params)
    context = TuningContext(run, turns=2 * params["rounds"])
    seeker = Seeker(ReplyWriter(Responder.objects.get(pk=params["seeker"]), context.study))
    personas = read_personas(params["personas"], "training")
    model = context.lora.model

    def roll_out(persona_indexes: list[int], step: int) -> list[Episode]:
        dialogues = [
            SimulatedDialogue(personas[index], sample)
            for sample, index in enumerate(persona_indexes, step * len(persona_indexes))
        ]
        episodes = [Episode(context.prompt_ids(dialogue.turns)) for dialogue in dialogues]

        def respond(indexes: list[int], _: ReportProgress) -> list[str]:
            replies = grpo.reply(
                model,
                [episodes[index] for index in indexes],
                [dialogues[index].turns[-1]["text"] for index in indexes],
                max_tokens=context.settings["max_tokens"],
                seed=params["seed"] + step,
            )
            # An empty reply would end the conversation, and the seeker should get to react to silence.
            return [text or "..." for text in replies]

        conversations.simulate(
            dialogues, respond, seeker, params["rounds"], lambda _: run.report(run.job.step, run.job.progress)
        )
        for episode, dialogue in zip(episodes, dialogues, strict=True):
            episode.reward = dialogue.emotions[-1] / conversations.SUCCESS
        return episodes

    steps = context.train(
        personas,
        0,
        lambda config: grpo.train(context.lora, len(personas), roll_out, config, group=params["group"]),
    )
    context.scores["learnt_from"] = f"talks with {counted(len(personas), 'persona')}"
    context.scores["rewards"] = [round(step["reward"], 4) for step in steps]
    return context
