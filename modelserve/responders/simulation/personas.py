"""The people whom a simulated seeker plays."""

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


def read_personas(text: str = "", part: str = "all") -> list[Persona]:
    """Reads personas from YAML, or the built-in set if the text is empty.

    `part` is "all", "held-out" for every third persona, or "training" for the rest.
    """
    try:
        entries = yaml.load(text if text.strip() else _built_in(), TextLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise Refused(f"The personas are not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(entries, list):
        entries = [entries]
    personas = [_parse_persona(number, entry) for number, entry in enumerate(entries, 1)]
    id_counts = Counter(persona.id for persona in personas)
    if repeated := [persona_id for persona_id, count in id_counts.items() if count > 1]:
        raise Refused(f"Two personas have the id {quoted(repeated[0])}.")
    if part == "held-out":
        personas = [persona for number, persona in enumerate(personas, 1) if number % HELD_OUT_ONE_IN == 0]
    elif part == "training":
        personas = [persona for number, persona in enumerate(personas, 1) if number % HELD_OUT_ONE_IN]
    if not personas:
        raise Refused(f"Every third persona is held out, so this takes at least {HELD_OUT_ONE_IN}.")
    return personas


def _parse_persona(number: int, entry: object) -> Persona:
    fields = {"id": str(number)}
    if isinstance(entry, dict):
        fields |= {str(name).strip().lower(): value for name, value in entry.items()}
    if not all(isinstance(fields.get(name), str) and fields[name].strip() for name in Persona._fields):
        raise Refused(f"Persona {number} needs a background, a need and an opening.")
    return Persona(*(storable(fields[name].strip()) for name in Persona._fields))
