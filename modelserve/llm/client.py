"""Asks a model each thing once. Every reply is stored as it arrives, so a resumed run pays for none again."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import orjson
from django.db.models import Count, Sum

from annotation.core.text import hash64
from annotation.jobs import runner
from annotation.models import Study
from modelserve.llm import endpoints
from modelserve.llm.requests import TOO_LONG, Backend, Reply, Request
from modelserve.models import Completion

USAGE = {"prompts": Count("pk"), "tokens_read": Sum("read"), "tokens_written": Sum("written")}


@dataclass
class LlmClient:
    # Whose text is sent. The first keeps the replies.
    studies: Sequence[Study]
    # With "model", and "endpoint" if it is not a local one.
    settings: Mapping[str, Any]
    # Names the judge or responder, such as "rater 3".
    owner: str
    # A folder in the file storage.
    adapter: str = ""

    @property
    def is_local(self) -> bool:
        return not self.settings.get("endpoint")

    @cached_property
    def speaker(self) -> Backend:
        # Imported on use: the web process needs neither.
        if self.is_local:
            from modelserve.llm import local

            return local.LocalBackend(local.loaded(self.settings["model"], self.adapter))
        from modelserve.llm.remote import EndpointBackend

        return EndpointBackend(endpoints.allowed(self.settings, self.studies))

    def kept(self, requests: Sequence[Request]) -> list[Reply | None]:
        """What is stored already. Nothing is asked."""
        digests, found = self._stored(requests)
        return list(map(found.get, digests))

    def _stored(self, requests: Sequence[Request]) -> tuple[list[int], dict[int, Reply]]:
        digests = [hash64(self.owner, orjson.dumps(request)) for request in requests]
        stored = Completion.objects.filter(study=self.studies[0], digest__in=digests).values_list(
            "digest", "reply"
        )
        return digests, {digest: Reply(**reply) for digest, reply in stored}

    def ask(self, requests: Sequence[Request], report: Callable[[float], None]) -> list[Reply]:
        """`report` is told the share that is done, and may raise to stop the work."""
        study, (digests, found) = self.studies[0], self._stored(requests)
        new = [pair for pair in dict(zip(digests, requests, strict=True)).items() if pair[0] not in found]
        total = len(found) + len(new)

        def keep(replies: dict[int, Reply]) -> None:
            rows = []
            for place, reply in replies.items():
                digest, request = new[place]
                reply.text = reply.text.replace("\0", "")
                found[digest] = reply
                # A prompt that was never sent may be, once the endpoint's limit is raised.
                if reply.read or reply.fault != TOO_LONG:
                    rows.append(
                        Completion(
                            study=study,
                            digest=digest,
                            dialogue=request.dialogue,
                            owner=self.owner,
                            reply=vars(reply),
                            read=reply.read,
                            written=reply.written,
                        )
                    )
            with runner.unless_interrupted():
                Completion.objects.bulk_create(rows, ignore_conflicts=True)

        def tick() -> None:
            report(len(found) / total)
            if not self.is_local:
                endpoints.allowed(self.settings, self.studies)

        try:
            if new:
                self.speaker.answer([request for _, request in new], keep, tick)
        finally:
            if not self.is_local:
                # What was in flight during an erasure landed after it.
                quoted = {request.dialogue for _, request in new} - {0}
                erased = quoted - set(study.dialogues.filter(pk__in=quoted).values_list("pk", flat=True))
                Completion.objects.filter(study=study, dialogue__in=erased).delete()
        return [found[digest] for digest in digests]


def usage(study: Study, *owners: str) -> dict[str, int]:
    """All that these judges or responders have read and written here."""
    each = usages(study, owners).values()
    return {name: sum(own[name] for own in each) for name in USAGE}


def usages(study: Study, owners: Sequence[str]) -> dict[str, dict[str, int]]:
    own = Completion.objects.filter(study=study, owner__in=owners).values("owner").annotate(**USAGE)
    return {owner: dict.fromkeys(USAGE, 0) for owner in owners} | {row.pop("owner"): row for row in own}  # type: ignore


def usage_in_words(counts: Mapping[str, int]) -> str:
    return (
        "So far {tokens_read:,} tokens have been read and {tokens_written:,} written, "
        "over {prompts:,} prompts."
    ).format(**counts)
