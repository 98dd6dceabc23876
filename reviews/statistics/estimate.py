from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval, its n and its standard error. `reason` explains what is None."""

    value: float | None
    low: float | None
    high: float | None
    n: int
    reason: str = ""
    error: float | None = None

    @classmethod
    def undefined(cls, *, n: int, reason: str) -> Self:
        return cls(None, None, None, n, reason)
