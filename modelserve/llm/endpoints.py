"""Which studies' text may go to which endpoint."""

from collections.abc import Iterable, Mapping
from typing import Any

from annotation.core.errors import Refused, quoted
from annotation.models import Study
from modelserve.models import Endpoint


def for_settings(settings: Mapping[str, Any]) -> Endpoint:
    """The one that a judge or a responder was made with."""
    if found := Endpoint.objects.filter(name=settings["endpoint"], model=settings["model"]).first():
        return found
    raise Refused(
        f"This site has no endpoint {quoted(settings['endpoint'])} that serves {settings['model']}."
    )


def allowed(settings: Mapping[str, Any], studies: Iterable[Study]) -> Endpoint:
    endpoint = for_settings(settings)
    agreed = set(endpoint.studies.values_list("pk", flat=True))
    for study in studies:
        if study.pk not in agreed:
            raise Refused(
                f"No owner of {study.name} has agreed to send its text to {endpoint.name} ({endpoint.url})."
            )
    return endpoint


def agree(*, endpoint: Endpoint, study: Study, actor: str, agreed: bool = True) -> None:
    """Withdrawing also stops any run that is under way."""
    if endpoint.studies.filter(pk=study.pk).exists() != agreed:
        (endpoint.studies.add if agreed else endpoint.studies.remove)(study)
        action = "agreement to an endpoint" if agreed else "withdrawal from an endpoint"
        study.events.create(actor=actor, action=action, detail=f"{endpoint.name}, {endpoint.url}")
