"""Made-up dialogues, in the shape on which the peers were measured: two turns, and 120 words in all."""

import random
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import orjson
from django.conf import settings

from annotation.imports import uploads
from annotation.imports.mapping import Mapping
from modelserve.text.features import Features, digest_of
from tests.support import cast

CODEBOOK = """
questions:
  - {name: misguided, kind: multi, options: [Dismissive, Minimizing, Unrealistic, {name: None, exclusive: true}]}
"""
_letters = random.Random(0)
WORDS = ["".join(_letters.choices("etaoinshrdlucmfw", k=_letters.randint(2, 7))) for _ in range(5_000)]


def dialogues(count, *, turns=2, words=60, seed=0):
    rng = random.Random(seed)
    for number in range(count):
        yield {
            "id": f"d{number}",
            "meta": {"concern": rng.choice(["Mild", "Severe"])},
            "turns": [
                {"role": ["seeker", "supporter"][turn % 2], "text": " ".join(rng.choices(WORDS, k=words))}
                for turn in range(turns)
            ],
        }


def answered(records, *, people=6, seed=0):
    """Gives each dialogue two answers. Either strays from the dialogue's true labels one time in four."""
    rng = random.Random(seed)

    def labels():
        return [name for name in ("Dismissive", "Minimizing", "Unrealistic") if rng.random() < 0.2] or [
            "None"
        ]

    for record in records:
        truth = labels()
        yield record | {
            "answers": [
                {
                    "annotator": f"simulated-{person}",
                    "question": "misguided",
                    "value": truth if rng.random() < 0.75 else labels(),
                    "answered_at": datetime.fromtimestamp(1.7e9 + rng.randrange(10**7), UTC).isoformat(),
                }
                for person in rng.sample(range(people), 2)
            ]
        }


def write(path, records):
    with path.open("wb") as file:
        file.writelines(orjson.dumps(record) + b"\n" for record in records)
    return path


def study(slug, records, codebook=CODEBOOK, **settings):
    """As `cast.study`, through a file, so that the records need not fit in memory."""
    created = cast.study(codebook=codebook, slug=slug, **settings)
    with tempfile.TemporaryDirectory() as folder:
        uploads.import_now(
            study=created, paths=[write(Path(folder) / "file.jsonl", records)], mapping=Mapping()
        )
    return created


def store_features(study, records):
    """Random vectors in the encoder's cache, so that nothing has to be encoded."""
    # Imported on use: a command's peak memory counts that of the process which starts it.
    from modelserve.engine import encoder

    features = Features(study)
    rng = np.random.default_rng(0)
    # Each turn is one sentence.
    texts = [turn["text"] for record in records for turn in record["turns"]]
    for name, whole in [(settings.ENCODER, False), (settings.SENTENCE_ENCODER, True)]:
        width = encoder.load(name, whole=whole).model.config.hidden_size
        for some in (texts[start : start + 2_000] for start in range(0, len(texts), 2_000)):
            vectors = rng.standard_normal((len(some), width), dtype=np.float32).astype(np.float16)
            features._store(
                [digest_of(name, text, whole=whole) for text in some],
                [vector.tobytes() for vector in vectors],
            )
