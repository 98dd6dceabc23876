"""A model on this worker."""

from collections.abc import Callable, Sequence
from functools import partial
from weakref import WeakValueDictionary

from annotation.core import storage
from modelserve.engine.language import Generation, LanguageModel
from modelserve.engine.prefix_sharing import Ids
from modelserve.llm.requests import CUT_OFF, TOO_LONG, Reply, Request
from modelserve.workers import engine_errors

# A job that has one model in two parts loads it once, and its memory is free when the job ends.
_LOADED: WeakValueDictionary[tuple[str, str], LanguageModel] = WeakValueDictionary()


def loaded(name: str, adapter: str = "") -> LanguageModel:
    """`adapter` is a folder in the file storage."""
    if (model := _LOADED.get((name, adapter))) is None:
        with engine_errors.as_refusals(), storage.copied(adapter) as folder:
            model = _LOADED[name, adapter] = LanguageModel.open(name, folder if adapter else None)
    return model


class LocalBackend:
    def __init__(self, model: LanguageModel) -> None:
        self.model = model

    def answer(
        self, requests: Sequence[Request], keep: Callable[[dict[int, Reply]], None], tick: Callable[[], None]
    ) -> None:
        model = self.model
        prompts = [model.chat.prompt(request.messages, request.opening) for request in requests]
        scored, alike = [], dict[tuple[int, float, float], list[int]]()
        for row, request in enumerate(requests):
            if len(prompts[row]) + max(request.max_tokens, 16) > model.room:
                keep({row: Reply(fault=TOO_LONG)})
            elif request.options:
                scored.append(row)
            else:
                alike.setdefault((request.max_tokens, request.temperature, request.top_p), []).append(row)

        def written(rows: list[int], batch: dict[int, Generation]) -> None:
            keep({rows[place]: self._reply(prompts[rows[place]], each) for place, each in batch.items()})
            tick()

        with engine_errors.as_refusals():
            for place, shares in model.choose([(prompts[row], requests[row].options) for row in scored]):
                keep({scored[place]: Reply(probabilities=shares.tolist(), read=len(prompts[scored[place]]))})
                tick()
            for (max_tokens, temperature, top_p), rows in alike.items():
                model.write(
                    [prompts[row] for row in rows],
                    partial(written, rows),
                    max_tokens=max_tokens,
                    temperature=temperature,
                    top_p=top_p,
                    seed=requests[rows[0]].seed,
                )

    def _reply(self, prompt: Ids, written: Generation) -> Reply:
        return Reply(
            self.model.chat.text(written.ids),
            fault="" if written.ended else CUT_OFF,
            read=len(prompt),
            written=len(written.ids),
        )
