"""A model behind an OpenAI-compatible endpoint. Nothing that the server says is taken on trust.

A server's error may repeat the key or the prompt, so none of its words are passed on: a failure is told in ours.
"""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from http.client import responses
from itertools import islice
from typing import Any

import openai
import orjson

from annotation.core.errors import Refused
from modelserve.llm.requests import CUT_OFF, REFUSED, TOO_LONG, UNREADABLE, Reply, Request
from modelserve.models import Endpoint

# The client's own, with its back-off and Retry-After. No other layer retries.
RETRIES = 4
# What a server says of one prompt, as against of every prompt.
ABOUT_THE_PROMPT = {
    TOO_LONG: ("context length", "context_length", "context size", "context window", "too long"),
    REFUSED: (
        "content_filter",
        "content_policy",
        "content management",
        "invalid_prompt",
        "moderation",
        "flagged_input",
    ),
}
ADVICE = {
    401: "An admin should check its key.",
    402: "Its account may be out of credit.",
    403: "Its key may not be allowed this model.",
    404: "An admin should check its address and its model's name.",
    429: "It is overloaded, or its account has reached a limit.",
}
# What a failure may say that the server's error mentioned.
CAUSES = ("temperature", "top_p", "seed", "max_tokens", "max_completion_tokens", "system", "quota", "memory")
# The fields of an error in which servers repeat the request.
ECHOES = {"flagged_input", "input", "prompt", "messages"}
# Servers that need no key are given such a word. It is no secret, and replies may well use it.
PLACEHOLDER_KEY = re.compile(r".|\d\d|none|null|empty|dummy|test|local|key|token|any|no", re.I)
SHORT_KEY = 5
# No tokenizer packs text this much tighter than our guess, so the server must have dropped some of it.
LEAST_READ = 0.4


class EndpointBackend:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.client = openai.OpenAI(
            base_url=endpoint.url,
            # Left out, these would be read from the worker's environment, and sent to whichever server this is.
            api_key=endpoint.key or "none",
            default_headers={"OpenAI-Organization": openai.omit, "OpenAI-Project": openai.omit},  # type: ignore[dict-item]
            timeout=endpoint.timeout,
            max_retries=RETRIES,
            # The owner agreed to this address and no other.
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )
        self.limit, self.takes_schema = "max_tokens", True

    def answer(
        self, requests: Sequence[Request], keep: Callable[[dict[int, Reply]], None], tick: Callable[[], None]
    ) -> None:
        waiting, flying = enumerate(requests), dict[Future[Reply], int]()
        with ThreadPoolExecutor(self.endpoint.concurrency) as pool:
            try:
                while True:
                    tick()
                    for row, request in islice(waiting, self.endpoint.concurrency - len(flying)):
                        flying[pool.submit(self._one, request)] = row
                    if not flying:
                        return
                    for done in wait(flying, 1, FIRST_COMPLETED).done:
                        keep({flying[done]: done.result()})
                        del flying[done]
            finally:
                # These are paid for, however the run ends.
                keep({row: each.result() for each, row in flying.items() if not each.exception()})

    def _one(self, request: Request) -> Reply:
        if request.size + request.max_tokens > self.endpoint.context:
            return Reply(fault=TOO_LONG)
        limit, schema = self.limit, request.schema if self.takes_schema else None
        options: dict[str, Any] = {
            limit: request.max_tokens,
            "temperature": request.temperature,
            "messages": request.messages,
        }
        if request.top_p != 1:
            options["top_p"] = request.top_p
        if request.temperature:
            options["seed"] = request.seed
        if schema:
            described = {"name": "answer", "strict": True, "schema": schema}
            options["response_format"] = {"type": "json_schema", "json_schema": described}
        try:
            response = self.client.chat.completions.with_raw_response.create(
                model=self.endpoint.model, **options
            )
        except openai.APIStatusError as error:
            complaint = _complaint(error.body).lower()
            about_request = complaint if error.status_code in (400, 403, 413, 422) else ""
            for fault, phrases in ABOUT_THE_PROMPT.items():
                if any(phrase in about_request for phrase in phrases):
                    return Reply(fault=fault)
            if limit == "max_tokens" and "max_completion_tokens" in about_request:
                self.limit = "max_completion_tokens"
            elif schema and ("response_format" in about_request or "json_schema" in about_request):
                self.takes_schema = False
            else:
                raise self._failure(_described(error.status_code, complaint)) from None
            return self._one(request)
        except openai.APITimeoutError:
            raise self._failure(
                f"gave no answer in {self.endpoint.timeout} seconds, {RETRIES + 1} times"
            ) from None
        except openai.APIConnectionError:
            raise self._failure("cannot be reached") from None
        return self._reply(request, response.http_response.content)

    def _reply(self, request: Request, content: bytes) -> Reply:
        try:
            body = orjson.loads(content)
            choice, usage = body["choices"][0], body.get("usage") or {}
            text, reason = choice["message"].get("content"), choice.get("finish_reason")
            text = self._scrubbed(text).strip() if isinstance(text, str) else ""
            read = min(abs(int(usage.get("prompt_tokens") or request.size)), 2**30)
            written = min(abs(int(usage.get("completion_tokens") or len(text) // 4)), 2**30)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self._failure("answered with something other than a chat completion") from None
        faults = {
            REFUSED: reason == "content_filter" or choice["message"].get("refusal"),
            TOO_LONG: read < LEAST_READ * request.size or read >= self.endpoint.context,
            CUT_OFF: reason == "length",
            UNREADABLE: not text,
        }
        fault = next((fault for fault, holds in faults.items() if holds), "")
        return Reply("" if fault == REFUSED else text, fault=fault, read=read, written=written)

    def _scrubbed(self, text: str) -> str:
        """Some servers repeat the key that they were given. A short one counts only as a whole word."""
        key = self.endpoint.key
        if not key or PLACEHOLDER_KEY.fullmatch(key):
            return text
        in_json = orjson.dumps(key).decode()[1:-1]
        spellings = "|".join(map(re.escape, [key, in_json, in_json.replace("/", r"\/")]))
        return re.sub(spellings if len(key) > SHORT_KEY else rf"(?<!\w)(?:{spellings})(?!\w)", "[key]", text)

    def _failure(self, what: str) -> Refused:
        return Refused(
            f"The endpoint {self.endpoint.name} {what.rstrip('.')}. "
            "What it has answered is kept, so the job can be resumed."
        )


def _complaint(body: object) -> str:
    """The words of an error, without the request that it may repeat."""
    if isinstance(body, dict):
        parts = (name if name in ECHOES else _complaint(value) for name, value in body.items())
        return " ".join(parts)
    return " ".join(map(_complaint, body)) if isinstance(body, list) else str(body)


def _described(status: int, complaint: str) -> str:
    causes = ", ".join(cause for cause in CAUSES if cause in complaint)
    mention = f", with an error that mentions: {causes}" if causes else ""
    return (
        f"answered {status} ({responses.get(status, 'unknown')}){mention}. {ADVICE.get(status, '')}".strip()
    )
