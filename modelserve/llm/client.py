"""Asks a model each thing once. Every reply is stored as it arrives, so a resumed run pays for none again."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypedDict

import orjson
from django.db.models import Count, Sum

from annotation.core.text import hash64
from annotation.jobs import runner
from annotation.models import Rater, Responder, Study
from modelserve.llm import endpoints
from modelserve.llm.requests import TOO_LONG, Backend, Reply, ReportProgress, Request
from modelserve.llm.settings import ModelSettings
from modelserve.models import Completion


@dataclass
class LlmClient:
    # The studies whose text is sent. Replies are stored with the first.
    studies: Sequence[Study]
    settings: ModelSettings
    # Who the stored replies belong to, usually from `owner_name`.
    owner: str
    # The folder of a LoRA adapter in the file storage, if the model has one.
    adapter: str = ""

    @classmethod
    def for_estimate(cls, settings: ModelSettings) -> "LlmClient":
        """A client that is only used to build requests, and never sends one."""
        return cls([], settings, "")

    @property
    def is_local(self) -> bool:
        return not self.settings.get("endpoint")

    @cached_property
    def backend(self) -> Backend:
        # The backends are imported here because they are slow to load, and the web process needs neither.
        if self.is_local:
            from modelserve.llm import local

            return local.LocalBackend(local.load_model(self.settings["model"], self.adapter))
        from modelserve.llm.remote import EndpointBackend

        return EndpointBackend(endpoints.require_agreement(self.settings, self.studies))

    def stored_replies(self, requests: Sequence[Request]) -> list[Reply | None]:
        """The stored reply to each request, or None where there is none. The model is not asked."""
        digests = self._digests(requests)
        return list(map(self._load_replies(digests).get, digests))

    def ask(self, requests: Sequence[Request], report: ReportProgress) -> list[Reply]:
        """A reply to each request. Only the requests that have no stored reply go to the model."""
        digests = self._digests(requests)
        reply_by_digest = self._load_replies(digests)
        unanswered = {
            digest: request
            for digest, request in zip(digests, requests, strict=True)
            if digest not in reply_by_digest
        }
        new_digests = list(unanswered)
        new_requests = list(unanswered.values())
        total = len(reply_by_digest) + len(unanswered)

        def save(replies: dict[int, Reply]) -> None:
            completions = []
            for index, reply in replies.items():
                reply.text = reply.text.replace("\0", "")
                reply_by_digest[new_digests[index]] = reply
                # A prompt that was too long to send is not stored, since the endpoint's limit may be raised.
                if reply.read or reply.fault != TOO_LONG:
                    completions.append(self._completion(new_digests[index], new_requests[index], reply))
            with runner.unless_interrupted():
                Completion.objects.bulk_create(completions, ignore_conflicts=True)

        def check_in() -> None:
            report(len(reply_by_digest) / total)
            if not self.is_local:
                endpoints.require_agreement(self.settings, self.studies)

        try:
            if new_requests:
                self.backend.answer(new_requests, save, check_in)
        finally:
            if not self.is_local:
                self._delete_replies_about_erased(new_requests)
        return [reply_by_digest[digest] for digest in digests]

    def _digests(self, requests: Sequence[Request]) -> list[int]:
        return [hash64(self.owner, orjson.dumps(request)) for request in requests]

    def _load_replies(self, digests: Sequence[int]) -> dict[int, Reply]:
        completions = Completion.objects.filter(study=self.studies[0], digest__in=digests)
        return {digest: Reply(**reply) for digest, reply in completions.values_list("digest", "reply")}

    def _completion(self, digest: int, request: Request, reply: Reply) -> Completion:
        return Completion(
            study=self.studies[0],
            digest=digest,
            dialogue=request.dialogue,
            owner=self.owner,
            reply=vars(reply),
            read=reply.read,
            written=reply.written,
        )

    def _delete_replies_about_erased(self, requests: Sequence[Request]) -> None:
        """A reply that was in flight while its dialogue was erased is stored too late for the erasure to find."""
        study = self.studies[0]
        quoted = {request.dialogue for request in requests} - {0}
        erased = quoted - set(study.dialogues.filter(pk__in=quoted).values_list("pk", flat=True))
        Completion.objects.filter(study=study, dialogue__in=erased).delete()


def owner_name(machine: Rater | Responder) -> str:
    """The name under which a rater's or a responder's replies are stored."""
    return f"rater {machine.pk}" if isinstance(machine, Rater) else f"responder {machine.pk}"


class Usage(TypedDict):
    prompts: int
    tokens_read: int
    tokens_written: int


def usage(study: Study, *owners: str) -> Usage:
    """The total that these owners have read and written in the study."""
    usages = usage_by_owner(study, owners).values()
    return Usage(
        prompts=sum(counts["prompts"] for counts in usages),
        tokens_read=sum(counts["tokens_read"] for counts in usages),
        tokens_written=sum(counts["tokens_written"] for counts in usages),
    )


def usage_by_owner(study: Study, owners: Sequence[str]) -> dict[str, Usage]:
    usages = {owner: Usage(prompts=0, tokens_read=0, tokens_written=0) for owner in owners}
    completions = Completion.objects.filter(study=study, owner__in=owners)
    totals = completions.values_list("owner").annotate(Count("pk"), Sum("read"), Sum("written"))
    for owner, prompts, read, written in totals:
        usages[owner] = Usage(prompts=prompts, tokens_read=read, tokens_written=written)
    return usages


def usage_in_words(counts: Usage) -> str:
    return (
        f"So far {counts['tokens_read']:,} tokens have been read and {counts['tokens_written']:,} written, "
        f"over {counts['prompts']:,} prompts."
    )
