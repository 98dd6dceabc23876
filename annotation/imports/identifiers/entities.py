"""The names of people, places and organisations. A model finds them, and each dialogue then numbers its own."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from annotation.core.hooks import Registry
from annotation.core.text import hash64
from annotation.imports.identifiers.kinds import Mention

WORD = re.compile(r"[^\W\d_]+")
TITLES = {"mr", "mrs", "ms", "miss", "mx", "dr", "prof", "sir", "jr", "sr"}
# A shorter word of a name, such as an initial or "de", says too little to be masked wherever it stands.
MIN_WORD_LENGTH = 3
MAX_NAME_WORDS = 8


class Entity(NamedTuple):
    start: int
    end: int
    kind: str
    # Those of its words that are also everyday words, such as "will" or "hope", in lower case.
    everyday_words: Sequence[str] = ()


# Returns the entities in each text.
EntityFinder = Callable[[Sequence[str]], list[list[Entity]]]
# Under "ner", a function that loads the model. Only workers and commands may call it.
MODEL_LOADERS = Registry[Callable[[], EntityFinder]]()


class EntityCache:
    """An `EntityFinder` that loads the model only when it meets a new text."""

    def __init__(self, entities_by_hash: dict[int, list[Entity]] | None = None) -> None:
        self.entities_by_hash = entities_by_hash or {}
        self.model: EntityFinder | None = None

    def __call__(self, texts: Sequence[str]) -> list[list[Entity]]:
        hashes = list(map(hash64, texts))
        new_texts = {
            digest: text
            for digest, text in zip(hashes, texts, strict=True)
            if digest not in self.entities_by_hash and WORD.search(text)
        }
        if new_texts:
            self.model = self.model or MODEL_LOADERS["ner"]()
            self.entities_by_hash.update(zip(new_texts, self.model(list(new_texts.values())), strict=True))
        return [self.entities_by_hash.get(digest, []) for digest in hashes]


def words_of(name: str) -> tuple[str, ...]:
    words = [word for word in WORD.findall(name.casefold()) if word not in TITLES]
    return tuple(words) or (name.casefold(),)


class DialogueNames:
    """The names in one dialogue. A name that the model found once is masked wherever else it stands."""

    def __init__(self) -> None:
        # By a name's words: its kind and its number. A person is also listed under each word of their name.
        self.identities: dict[tuple[str, ...], tuple[str, int]] = {}
        self.everyday_words: set[str] = set()
        self.count_by_kind: Counter[str] = Counter()
        self.longest = 0

    def learn(self, names: Sequence[tuple[str, Entity]]) -> None:
        """Takes full names first, so that "Ana" and "Ms Reyes" are the "Ana Reyes" of a later turn. Where two
        people share a word, it stands for the one who was named first."""
        for name, entity in sorted(names, key=lambda named: len(words_of(named[0])) == 1):
            self.everyday_words.update(entity.everyday_words)
            self.identity(name, entity.kind)

    def identity(self, name: str, kind: str) -> tuple[str, int]:
        """Returns the kind and the number of a name, which gets the next number if it is new."""
        words = words_of(name)
        if words not in self.identities:
            known = {self.identities.get((word,)) for word in words if len(word) >= MIN_WORD_LENGTH}
            identity = known.pop() if len(known) == 1 and kind == "people" else None
            if identity is None:
                self.count_by_kind[kind] += 1
                identity = (kind, self.count_by_kind[kind])
            self.identities[words] = identity
            self.longest = min(max(self.longest, len(words)), MAX_NAME_WORDS)
            if kind == "people":
                for word in words:
                    if len(word) >= MIN_WORD_LENGTH:
                        self.identities.setdefault((word,), identity)
        return self.identities[words]

    def mentions(self, text: str) -> Iterator[Mention]:
        if not self.identities:
            return
        matches = list(WORD.finditer(text))
        words = [match[0].casefold() for match in matches]
        for first, match in enumerate(matches):
            for end in range(min(first + self.longest, len(words)), first, -1):
                name = tuple(words[first:end])
                if name in self.identities:
                    is_everyday = self.everyday_words.issuperset(name) and not match[0].istitle()
                    if not is_everyday and len("".join(name)) >= MIN_WORD_LENGTH:
                        yield Mention(match.start(), matches[end - 1].end(), self.identities[name][0])
                    break
