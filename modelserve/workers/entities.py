"""Gives imports the model that finds names, which `annotation` cannot load itself."""

from collections.abc import Sequence

from django.conf import settings

from annotation.core.errors import Refused
from annotation.imports.identifiers.entities import MODEL_LOADERS, WORD, Entity, EntityFinder
from modelserve.workers.engine_errors import as_refusals

MASK_BY_TYPE = {"person": "people", "place": "places", "organisation": "organisations"}


@MODEL_LOADERS.register("ner")
def load_model() -> EntityFinder:
    # Imported on use: the engine takes seconds to import, and only workers need it.
    from modelserve.engine import ner, runtime

    try:
        recogniser = ner.EntityRecogniser(settings.NER_MODEL)
    except runtime.Unavailable as error:
        raise Refused(
            f"{error} CONGRUENCE_NER_MODEL names the model that finds people, places and organisations. "
            "The other masks need none."
        ) from error

    def find_entities(texts: Sequence[str]) -> list[list[Entity]]:
        with as_refusals():
            entities_by_text = recogniser.find(texts)
        return [
            [
                Entity(start, end, MASK_BY_TYPE[entity_type], everyday_words(text[start:end]))
                for start, end, entity_type in entities
            ]
            for text, entities in zip(texts, entities_by_text, strict=True)
        ]

    def everyday_words(name: str) -> list[str]:
        return [word for word in WORD.findall(name.casefold()) if recogniser.is_everyday(word)]

    return find_entities
