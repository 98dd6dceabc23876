"""Made-up dialogues, in the shape on which the peers were measured: two turns, and 120 words in all."""

import random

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
