"""GRPO over whole conversations. Only the responder's own tokens are learnt from."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import datasets
import trl

from modelserve.engine import tuning
from modelserve.engine.language import Generation, LanguageModel
from modelserve.engine.prefix_sharing import Ids
from modelserve.engine.tuning import LoraModel, TrainConfig

# The hook for one's own rollouts is marked experimental, which is why TRL's minor version is pinned.
os.environ["TRL_EXPERIMENTAL_SILENCE"] = "1"


@dataclass
class Episode:
    """One conversation as the very tokens that the model met and wrote."""

    prompt: Ids
    tokens: list[int] = field(default_factory=list)
    own: list[int] = field(default_factory=list)
    reward: float = 0

    def extend(self, ids: Sequence[int], *, own: bool) -> None:
        self.tokens += ids
        self.own += [int(own)] * len(ids)


def reply(
    model: LanguageModel, episodes: Sequence[Episode], heard: Sequence[str], *, max_tokens: int, seed: int
) -> list[str]:
    """Has the model answer what each seeker has just said. The first words are in the prompt already."""
    for episode, words in zip(episodes, heard, strict=True):
        if episode.tokens:
            between = model.chat.between(words)
            episode.extend(between[episode.tokens[-1] == between[0] :], own=False)
    found: dict[int, Generation] = {}
    prompts = [(*episode.prompt, *episode.tokens) for episode in episodes]
    model.write(prompts, found.update, max_tokens=max_tokens, temperature=1, seed=seed)
    for row, episode in enumerate(episodes):
        episode.extend([*found[row].ids, *[model.tokenizer.eos_token_id] * found[row].ended], own=True)
    return [model.chat.text(found[row].ids) for row in range(len(episodes))]


def train(
    pupil: LoraModel,
    cases: int,
    play: Callable[[list[int], int], list[Episode]],
    course: TrainConfig,
    *,
    group: int,
) -> list[dict[str, float]]:
    """`play` takes the numbers of cases and the step, and gives a finished episode for each."""

    def rollout(prompts: list[str], trainer: Any) -> dict[str, Any]:
        trainer.model.eval()
        episodes = play(list(map(int, prompts)), trainer.state.global_step)
        trainer.model.train()
        return {
            "prompt_ids": [list(episode.prompt) for episode in episodes],
            "completion_ids": [episode.tokens for episode in episodes],
            "env_mask": [episode.own for episode in episodes],
            "logprobs": None,
            "emotion": [episode.reward for episode in episodes],
        }

    def final_emotion(emotion: list[float], **_: Any) -> list[float]:
        return emotion

    config = trl.GRPOConfig(
        **tuning.arguments(course, group * cases, group * min(cases, 2), at_once=1),
        num_generations=group,
        pad_to_multiple_of=None,
        disable_dropout=True,
    )
    trainer = trl.GRPOTrainer(
        pupil.wrapped,
        reward_funcs=final_emotion,
        args=config,
        train_dataset=datasets.Dataset.from_dict({"prompt": list(map(str, range(cases)))}),
        processing_class=pupil.model.tokenizer,
        rollout_func=rollout,
    )
    return tuning.train(trainer, course)
