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
MIN_GUESSED_PROBABILITY = 0.9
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
        entities_by_text = []
        for text, text_labels in zip(texts, labels, strict=True):
            # A word takes the label of its first token.
            words = [
                NamedEntity(*word.span(), label[1])
                for word in WORD.finditer(text)
                if (label := text_labels.get(word.start())) and self._is_sure(word[0], *label)
            ]
            entities_by_text.append(_joined(text, words))
        return entities_by_text

    def _recased(self, match: re.Match[str]) -> str:
        """The model leans on capitals, which chats often lack, so a word that could be a name is given one."""
        word = match[0]
        title = word.title()
        if word == "i":
            return title
        if len(word) < 3 or len(title) != len(word) or not (word.islower() or word.isupper()):
            return word
        return word if self.is_everyday(word) else title

    def _is_sure(self, word: str, probability: float, entity_type: str) -> bool:
        """A capital that was only guessed at makes any rare word look like a name, so such a word needs more."""
        if not word.islower() or self.piece_count(word.title()) < self.piece_count(word):
            return True
        return self.is_everyday(word) or (entity_type == "person" and probability >= MIN_GUESSED_PROBABILITY)


def _joined(text: str, words: list[NamedEntity]) -> list[NamedEntity]:
    """Makes one entity of neighbouring words of one type. A letter that stands alone is dropped."""
    entities: list[NamedEntity] = []
    for word in words:
        if entities and entities[-1].type == word.type and _continues(text, entities[-1], word.start):
            entities[-1] = entities[-1]._replace(end=word.end)
        else:
            entities.append(word)
    return [entity for entity in entities if entity.end - entity.start > 1]


def _continues(text: str, entity: NamedEntity, start: int) -> bool:
    """A full stop ends a name, unless it follows an initial or a short form such as St."""
    gap = text[entity.end : start]
    ends_sentence = "." in gap and text[max(entity.end - 3, 0) : entity.end].isalpha() and entity.end >= 3
    return bool(JOINER.fullmatch(gap)) and not ends_sentence
