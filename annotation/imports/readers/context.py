from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from annotation.imports.mapping import Mapping
from annotation.schema.codebook import Codebook


@dataclass
class Context:
    """What a reader is told, and what it has to say besides its records."""

    # None while a codebook is being drawn from the file.
    codebook: Codebook | None
    mapping: Mapping
    # For a preview, how many rows or objects are enough.
    limit: int | None = None
    format: str = ""
    # A table's header, and the mapping that was worked out from it.
    header: list[str] = field(default_factory=list)
    proposed: dict[str, Any] = field(default_factory=dict)
    # Counts, each with the words that follow it in the summary.
    notes: Counter[str] = field(default_factory=Counter)
