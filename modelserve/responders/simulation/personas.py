from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple

import yaml

from annotation.core.errors import Refused, quoted
from annotation.core.text import storable
from annotation.schema.codebook_files import TextLoader

HELD_OUT_ONE_IN = 3


class Persona(NamedTuple):
    id: str
    background: str
    # What would help, which the seeker never says outright.
    need: str
    opening: str


@cache
def _built_in() -> str:
    return Path(__file__).with_name("personas.yaml").read_text(encoding="utf-8")


def read(text: str = "", part: str = "all") -> list[Persona]:
    """From YAML, or the built-in set. The `part` is all, training or held-out: every third one."""
    try:
        listed = yaml.load(text if text.strip() else _built_in(), TextLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise Refused(f"The personas are not valid YAML: {' '.join(str(error).split())}") from None
    found = []
    for number, each in enumerate(listed if isinstance(listed, list) else [listed], 1):
        given = (
            {"id": str(number)} | {str(k).strip().lower(): v for k, v in each.items()}
            if isinstance(each, dict)
            else {}
        )
        if not all(isinstance(given.get(name), str) and given[name].strip() for name in Persona._fields):
            raise Refused(f"Persona {number} needs a background, a need and an opening.")
        found.append(Persona(*(storable(given[name].strip()) for name in Persona._fields)))
    if repeated := [name for name, count in Counter(persona.id for persona in found).items() if count > 1]:
        raise Refused(f"Two personas have the id {quoted(repeated[0])}.")
    if part != "all":
        found = [
            p for place, p in enumerate(found, 1) if (place % HELD_OUT_ONE_IN == 0) == (part == "held-out")
        ]
    if not found:
        raise Refused(f"Every third persona is held out, so this takes at least {HELD_OUT_ONE_IN}.")
    return found
