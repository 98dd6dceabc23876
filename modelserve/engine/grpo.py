"""GRPO over whole conversations. Only the responder's own tokens are learnt from."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict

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
    """One conversation, as exactly the tokens that the model read and wrote."""

    prompt: Ids
    tokens: list[int] = field(default_factory=list)
    # For each of `tokens`, 1 if the model wrote it and 0 if it only read it.
    is_by_model: list[int] = field(default_factory=list)
    reward: float = 0

    def extend(self, ids: Sequence[int], *, by_model: bool) -> None:
        self.tokens += ids
        self.is_by_model += [int(by_model)] * len(ids)


class Rollout(TypedDict):
    """What TRL takes from a rollout function. It passes any key of ours on to the reward function."""

    prompt_ids: list[list[int]]
    completion_ids: list[list[int]]
    env_mask: list[list[int]]
    logprobs: None
    emotion: list[float]


def reply(
    model: LanguageModel,
    episodes: Sequence[Episode],
    seeker_texts: Sequence[str],
    *,
    max_tokens: int,
    seed: int,
) -> list[str]:
    """Has the model answer what each seeker has just said. A seeker's first words are in the prompt already."""
    for episode, seeker_text in zip(episodes, seeker_texts, strict=True):
        if episode.tokens:
            between = model.chat.between_replies(seeker_text)
            # A reply that the model ended already has the token that closes its turn.
            if episode.tokens[-1] == between[0]:
                between = between[1:]
            episode.extend(between, by_model=False)
    generations: dict[int, Generation] = {}
    prompts = [(*episode.prompt, *episode.tokens) for episode in episodes]
    model.generate(prompts, generations.update, max_tokens=max_tokens, temperature=1, seed=seed)
    for row, episode in enumerate(episodes):
        episode.extend(generations[row].ids, by_model=True)
        if generations[row].ended:
            episode.extend([model.chat.end_of_turn], by_model=True)
    return [model.chat.text(generations[row].ids) for row in range(len(episodes))]


def train(
    lora_model: LoraModel,
    case_count: int,
    play: Callable[[list[int], int], list[Episode]],
    config: TrainConfig,
    *,
    group: int,
) -> list[dict[str, float]]:
    """`play` takes the indices of some cases and the step, and returns a finished episode for each.

    `group` is how many episodes of one case are compared with each other.
    """

    def rollout(prompts: list[str], trainer: Any) -> Rollout:
        trainer.model.eval()
        episodes = play(list(map(int, prompts)), trainer.state.global_step)
        trainer.model.train()
        return {
            "prompt_ids": [list(episode.prompt) for episode in episodes],
            "completion_ids": [episode.tokens for episode in episodes],
            "env_mask": [episode.is_by_model for episode in episodes],
            "logprobs": None,
            "emotion": [episode.reward for episode in episodes],
        }

    def final_emotion(emotion: list[float], **_: Any) -> list[float]:
        return emotion

    arguments = tuning.arguments(
        trl.GRPOConfig,
        config,
        example_count=group * case_count,
        batch_size=group * min(case_count, 2),
        micro_batch=1,
        num_generations=group,
        disable_dropout=True,
    )
    trainer = trl.GRPOTrainer(
        lora_model.wrapped,
        reward_funcs=final_emotion,
        args=arguments,
        train_dataset=datasets.Dataset.from_dict({"prompt": list(map(str, range(case_count)))}),
        processing_class=lora_model.model.tokenizer,
        rollout_func=rollout,
    )
    return tuning.train(trainer, config)
