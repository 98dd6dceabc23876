"""The training loop of every neural classifier: focal loss, and early stopping on held-out dialogues."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray

from modelserve.engine import runtime
from modelserve.engine.runtime import Tokens

GAMMA = 2.0
BATCH = 16
PATIENCE = 2
# Batches are drawn from this many rows at a time, sorted by length, so that they are short and still mixed.
BUCKET = 20 * BATCH


class Network(Protocol):
    module: Any

    def logits(self, tokens: Tokens, rows: list[int]) -> "torch.Tensor": ...


@dataclass
class TrainingData:
    tokens: Tokens
    shares: NDArray[Any]
    # Less than 1 for a machine's label.
    weights: NDArray[Any]
    held_out: NDArray[np.bool_]
    many: bool


def focal_loss(logits: "torch.Tensor", shares: "torch.Tensor", *, many: bool) -> "torch.Tensor":
    """Lin et al. (2017), on vote shares. One value for each row."""
    if many:
        logs = torch.nn.functional.logsigmoid(torch.cat([logits, -logits], dim=1))
        shares = torch.cat([shares, 1 - shares], dim=1)
    else:
        logs = logits.log_softmax(dim=1)
    return -(shares * (1 - logs.exp()) ** GAMMA * logs).sum(dim=1)


def scores(network: Network, tokens: Tokens, rows: list[int]) -> NDArray[np.float32]:
    found: dict[int, NDArray[np.float32]] = {}
    network.module.eval()
    with torch.inference_mode():
        runtime.in_batches(
            rows,
            tokens,
            lambda some: found.update(
                zip(some, network.logits(tokens, some).float().cpu().numpy(), strict=True)
            ),
        )
    return np.array([found[row] for row in rows])


def rate_share(step: int, steps: int) -> float:
    """A linear warm-up and decay under which every step learns. With few labels, one step is a whole pass."""
    warmup = steps // 10
    return min((step + 1) / (warmup + 1), (steps - step) / (steps - warmup))


def fit(
    network: Network,
    lesson: TrainingData,
    *,
    epochs: int,
    rate: float,
    seed: int,
    report: Callable[[str, float], None],
) -> NDArray[np.float32]:
    """Leaves the network as it was at its best, and gives its scores then for the held-out rows."""
    train, held = np.flatnonzero(~lesson.held_out).tolist(), np.flatnonzero(lesson.held_out).tolist()
    module, device, rng = network.module, runtime.device(), random.Random(seed)
    learnt = {name: weight for name, weight in module.named_parameters() if weight.requires_grad}
    optimiser = torch.optim.AdamW(learnt.values(), lr=rate, weight_decay=0.01, fused=True)
    steps = epochs * math.ceil(len(train) / BATCH)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: rate_share(step, steps))
    scaler = torch.amp.GradScaler(device, enabled=runtime.precision() == torch.float16)
    shares, weights = (
        torch.tensor(each, dtype=torch.float32, device=device) for each in (lesson.shares, lesson.weights)
    )
    best: tuple[float, Any, Any] = (math.inf, None, None)
    budget, worse = BATCH * 512, 0

    def learn(rows: list[int]) -> None:
        with torch.autocast(device, runtime.precision(), enabled=runtime.precision() != torch.float32):
            logits = network.logits(lesson.tokens, rows)
        scaler.scale(
            (focal_loss(logits.float(), shares[rows], many=lesson.many) * weights[rows]).sum() / BATCH
        ).backward()

    for epoch in range(epochs):
        module.train()
        for batch in _batches(train, lesson.tokens, rng):
            report(f"Pass {epoch + 1} of {epochs} at most", schedule.last_epoch / steps)
            budget = runtime.in_batches(batch, lesson.tokens, learn, budget)
            scaler.unscale_(optimiser)
            torch.nn.utils.clip_grad_norm_(learnt.values(), 1.0)
            scaler.step(optimiser)
            scaler.update()
            schedule.step()
            optimiser.zero_grad()
        found = scores(network, lesson.tokens, held)
        loss = float(focal_loss(torch.tensor(found), shares[held].cpu(), many=lesson.many).mean())
        worse = 0 if loss < best[0] else worse + 1
        if not worse:
            best = (
                loss,
                found,
                {name: weight.detach().to("cpu", copy=True) for name, weight in learnt.items()},
            )
        if worse == PATIENCE:
            break
    if best[2] is None:
        raise runtime.Unavailable("Training diverged. Try a lower learning rate.")
    module.load_state_dict(best[2], strict=False)
    return np.asarray(best[1])


def _batches(rows: list[int], tokens: Tokens, rng: random.Random) -> list[list[int]]:
    rows = rng.sample(rows, len(rows))
    rows = [
        row
        for at in range(0, len(rows), BUCKET)
        for row in sorted(rows[at : at + BUCKET], key=lambda r: len(tokens[r]))
    ]
    batches = [rows[at : at + BATCH] for at in range(0, len(rows), BATCH)]
    return rng.sample(batches, len(batches))
