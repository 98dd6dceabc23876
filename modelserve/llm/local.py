"""The backend for a model that runs on this worker."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import cast
from weakref import WeakValueDictionary

from annotation.core import storage
from modelserve.engine import model_loading
from modelserve.engine.chat import Messages
from modelserve.engine.language import Generation, LanguageModel
from modelserve.engine.prefix_sharing import Ids
from modelserve.llm.requests import CUT_OFF, TOO_LONG, Message, Reply, Request, SaveReplies
from modelserve.workers import engine_errors

# A job that uses one model in two roles loads it once. The references are weak, so its memory is freed after the job.
_LOADED: WeakValueDictionary[tuple[str, str, str], LanguageModel] = WeakValueDictionary()


def load_model(name: str, adapter: str = "", precision: str = "") -> LanguageModel:
    """`adapter` is a folder in the file storage. Without a `precision`, the model gets the best that fits."""
    if (model := _LOADED.get((name, adapter, precision))) is None:
        with engine_errors.as_refusals(), storage.copied(adapter) as folder:
            model = LanguageModel.open(name, folder if adapter else None, precision)
        _LOADED[name, adapter, precision] = model
        _LOADED[name, adapter, model.precision] = model
        _LOADED.setdefault((name, adapter, ""), model)
    return model


def common_precision(names: Sequence[str]) -> str:
    """The best precision at which each of these models fits, for a comparison of them."""
    with engine_errors.as_refusals():
        return model_loading.best_precision(names)


def encode_prompt(model: LanguageModel, messages: Sequence[Message], opening: str = "") -> Ids:
    # The engine cannot import `Message`, and takes any mapping of strings.
    with engine_errors.as_refusals():
        return model.chat.prompt(cast(Messages, messages), opening)


class LocalBackend:
    def __init__(self, model: LanguageModel) -> None:
        self.model = model

    def answer(self, requests: Sequence[Request], save: SaveReplies, check_in: Callable[[], None]) -> None:
        model = self.model
        prompts = [encode_prompt(model, request.messages, request.opening) for request in requests]
        rows_to_score = []
        # Requests with the same decoding settings can be generated in one batch.
        rows_by_decoding: dict[tuple[int, float, float], list[int]] = {}
        for row, request in enumerate(requests):
            if len(prompts[row]) + max(request.max_tokens, 16) > model.max_length:
                save({row: Reply(fault=TOO_LONG)})
            elif request.options:
                rows_to_score.append(row)
            else:
                decoding = (request.max_tokens, request.temperature or 0.0, request.top_p)
                rows_by_decoding.setdefault(decoding, []).append(row)

        def save_batch(rows: list[int], batch: dict[int, Generation]) -> None:
            save(
                {
                    rows[index]: self._reply(prompts[rows[index]], generation)
                    for index, generation in batch.items()
                }
            )
            check_in()

        with engine_errors.as_refusals():
            choices = [(prompts[row], requests[row].options) for row in rows_to_score]
            for index, probabilities in model.choose(choices):
                row = rows_to_score[index]
                save(
                    {
                        row: Reply(
                            probabilities=probabilities.tolist(),
                            read=len(prompts[row]),
                            precision=model.precision,
                        )
                    }
                )
                check_in()
            for (max_tokens, temperature, top_p), rows in rows_by_decoding.items():
                model.generate(
                    [prompts[row] for row in rows],
                    partial(save_batch, rows),
                    max_tokens=max_tokens,
                    temperature=temperature,
                    top_p=top_p,
                    seed=requests[rows[0]].seed,
                )

    def _reply(self, prompt: Ids, generation: Generation) -> Reply:
        return Reply(
            self.model.chat.text(generation.ids),
            fault="" if generation.ended else CUT_OFF,
            read=len(prompt),
            written=len(generation.ids),
            precision=self.model.precision,
        )
