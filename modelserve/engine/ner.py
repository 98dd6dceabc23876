"""Named-entity recognition with a token classifier, such as one trained on CoNLL-2003."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import torch
import transformers

from modelserve.engine import runtime

WORD = re.compile(r"[^\W\d_]+")
# What may stand between two words of one name.
JOINER = re.compile(r"[ '\u2019-]|\. ?| & ")
# The model's labels, without their B- or I-.
ENTITY_TYPES = {
    **dict.fromkeys(["PER", "PERSON"], "person"),
    **dict.fromkeys(["LOC", "LOCATION", "GPE", "FAC"], "place"),
    **dict.fromkeys(["ORG", "ORGANIZATION"], "organisation"),
}
# A missed name costs more than a needless mask, so a word need not be more likely a name than not.
MIN_PROBABILITY = 0.4
WINDOW_TOKENS = 192
OVERLAP_TOKENS = 32


class NamedEntity(NamedTuple):
    start: int
    end: int
    # One of the values of `ENTITY_TYPES`.
    type: str


class EntityRecogniser:
    def __init__(self, name: str) -> None:
        self.tokenizer = runtime.tokenizer(name)
        # In full precision, so that a text gets the same masks on every machine.
        model = runtime.load(transformers.AutoModelForTokenClassification, name, dtype=torch.float32)
        self.model = model.to(runtime.device()).eval()
        label_types = [
            ENTITY_TYPES.get(model.config.id2label[label].rpartition("-")[2].upper())
            for label in range(model.config.num_labels)
        ]
        self.types = sorted(set(filter(None, label_types)))
        if not self.types:
            raise runtime.Unavailable(f"{name} does not label people, places or organisations.")
        # Adds up the probabilities of each type's labels.
        self.type_of_label = torch.tensor(
            [[float(label_type == entity_type) for entity_type in self.types] for label_type in label_types]
        )
        self.piece_count = lru_cache(maxsize=100_000)(lambda word: len(self.tokenizer.tokenize(f" {word}")))

    def is_everyday(self, word: str) -> bool:
        """Says whether the model's vocabulary has the word in lower case."""
        return self.piece_count(word.lower()) == 1

    def find(self, texts: Sequence[str]) -> list[list[NamedEntity]]:
        cased = [WORD.sub(self._recased, text.encode(errors="replace").decode()) for text in texts]
        windows = self.tokenizer(
            cased,
            truncation=True,
            max_length=WINDOW_TOKENS,
            stride=OVERLAP_TOKENS,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )
        tokens = windows["input_ids"]
        # For each text, by the offset at which a token starts: how likely it is in a name, and the name's type.
        labels: list[dict[int, tuple[float, str]]] = [{} for _ in texts]

        def label_batch(rows: list[int]) -> None:
            logits = self.model(**runtime.padded(tokens, rows, self.tokenizer.pad_token_id)).logits
            by_type = logits.softmax(-1).cpu() @ self.type_of_label
            for row, totals, types in zip(
                rows, by_type.sum(-1).tolist(), by_type.argmax(-1).tolist(), strict=True
            ):
                text_labels = labels[windows["overflow_to_sample_mapping"][row]]
                for (start, end), total, index in zip(
                    windows["offset_mapping"][row], totals, types, strict=False
                ):
                    if end > start and total >= MIN_PROBABILITY:
                        text_labels[start] = max(
                            (total, self.types[index]), text_labels.get(start, (0.0, ""))
                        )

        with torch.inference_mode():
            runtime.in_batches(range(len(tokens)), tokens, label_batch)
        return [_entities(text, text_labels) for text, text_labels in zip(cased, labels, strict=True)]

    def _recased(self, match: re.Match[str]) -> str:
        """The model leans on capitals, which chats often lack. A word gets one if the vocabulary knows it better so."""
        word = match[0]
        title = word.title()
        if len(word) < 3 or len(title) != len(word) or not (word.islower() or word.isupper()):
            return word
        if self.piece_count(title) < self.piece_count(word.lower()):
            return title
        return word


def _entities(text: str, labels: dict[int, tuple[float, str]]) -> list[NamedEntity]:
    """A word takes the label of its first token, and neighbours of one type make one entity."""
    entities: list[NamedEntity] = []
    for word in WORD.finditer(text):
        if word.start() not in labels:
            continue
        entity_type = labels[word.start()][1]
        previous = entities[-1] if entities else None
        if previous and previous.type == entity_type and _continues(text, previous, word.start()):
            entities[-1] = previous._replace(end=word.end())
        else:
            entities.append(NamedEntity(*word.span(), entity_type))
    return [entity for entity in entities if entity.end - entity.start > 1]


def _continues(text: str, entity: NamedEntity, start: int) -> bool:
    """A full stop ends a name, unless it follows an initial or a short form such as St."""
    gap = text[entity.end : start]
    ends_sentence = "." in gap and text[max(entity.end - 3, 0) : entity.end].isalpha() and entity.end >= 3
    return bool(JOINER.fullmatch(gap)) and not ends_sentence
