"""The backend for a model behind an OpenAI-compatible endpoint. Nothing that the server says is taken on trust.

A server's error may repeat the key or the prompt, so its words are never shown. We describe failures ourselves.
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
from modelserve.llm.requests import CUT_OFF, REFUSED, TOO_LONG, UNREADABLE, Reply, Request, SaveReplies
from modelserve.models import Endpoint

# The OpenAI client does the retrying, with back-off and Retry-After. No other layer retries.
RETRIES = 4
# Phrases in an error which show that only this prompt is at fault, so that the run can go on.
PROMPT_FAULT_PHRASES = {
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
# The only words of a server's error that our own message may repeat.
CAUSES = ("temperature", "top_p", "seed", "max_tokens", "max_completion_tokens", "system", "quota", "memory")
# The fields of an error in which servers repeat the request.
ECHO_FIELDS = {"flagged_input", "input", "prompt", "messages"}
# Servers that need no key are given such a word. It is no secret, and replies may well use it.
PLACEHOLDER_KEY = re.compile(r".|\d\d|none|null|empty|dummy|test|local|key|token|any|no", re.I)
SHORT_KEY_LENGTH = 5
# A server that read less than this share of our estimate has cut the prompt. No tokenizer packs text so tightly.
MIN_SHARE_READ = 0.4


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
        # Servers differ in these two. Each is changed when the server first objects to it.
        self.limit_parameter = "max_tokens"
        self.takes_schema = True

    def answer(self, requests: Sequence[Request], save: SaveReplies, check_in: Callable[[], None]) -> None:
        unsent = enumerate(requests)
        in_flight: dict[Future[Reply], int] = {}
        with ThreadPoolExecutor(self.endpoint.concurrency) as pool:
            try:
                while True:
                    check_in()
                    for row, request in islice(unsent, self.endpoint.concurrency - len(in_flight)):
                        in_flight[pool.submit(self._send, request)] = row
                    if not in_flight:
                        return
                    for future in wait(in_flight, 1, FIRST_COMPLETED).done:
                        save({in_flight[future]: future.result()})
                        del in_flight[future]
            finally:
                # These are paid for, however the run ends.
                save({row: future.result() for future, row in in_flight.items() if not future.exception()})

    def _send(self, request: Request) -> Reply:
        if request.estimated_tokens + request.max_tokens > self.endpoint.context:
            return Reply(fault=TOO_LONG)
        limit_parameter = self.limit_parameter
        schema = request.schema if self.takes_schema else None
        options: dict[str, Any] = {
            limit_parameter: request.max_tokens,
            "temperature": request.temperature,
            "messages": request.messages,
        }
        if request.top_p != 1:
            options["top_p"] = request.top_p
        if request.temperature:
            options["seed"] = request.seed
        if schema:
            json_schema = {"name": "answer", "strict": True, "schema": schema}
            options["response_format"] = {"type": "json_schema", "json_schema": json_schema}
        try:
            response = self.client.chat.completions.with_raw_response.create(
                model=self.endpoint.model, **options
            )
        except openai.APIStatusError as error:
            error_text = _error_text(error.body).lower()
            request_error = error_text if error.status_code in (400, 403, 413, 422) else ""
            for fault, phrases in PROMPT_FAULT_PHRASES.items():
                if any(phrase in request_error for phrase in phrases):
                    return Reply(fault=fault)
            if limit_parameter == "max_tokens" and "max_completion_tokens" in request_error:
                self.limit_parameter = "max_completion_tokens"
            elif schema and ("response_format" in request_error or "json_schema" in request_error):
                self.takes_schema = False
            else:
                raise self._failure(_describe_error(error.status_code, error_text)) from None
            return self._send(request)
        except openai.APITimeoutError:
            raise self._failure(
                f"gave no answer in {self.endpoint.timeout} seconds, {RETRIES + 1} times"
            ) from None
        except openai.APIConnectionError:
            raise self._failure("cannot be reached") from None
        return self._parse_reply(request, response.http_response.content)

    def _parse_reply(self, request: Request, content: bytes) -> Reply:
        try:
            body = orjson.loads(content)
            choice = body["choices"][0]
            usage = body.get("usage") or {}
            finish_reason = choice.get("finish_reason")
            text = choice["message"].get("content")
            text = self._without_key(text).strip() if isinstance(text, str) else ""
            read = min(abs(int(usage.get("prompt_tokens") or request.estimated_tokens)), 2**30)
            written = min(abs(int(usage.get("completion_tokens") or len(text) // 4)), 2**30)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self._failure("answered with something other than a chat completion") from None
        faults = {
            REFUSED: finish_reason == "content_filter" or choice["message"].get("refusal"),
            TOO_LONG: read < MIN_SHARE_READ * request.estimated_tokens or read >= self.endpoint.context,
            CUT_OFF: finish_reason == "length",
            UNREADABLE: not text,
        }
        fault = next((fault for fault, holds in faults.items() if holds), "")
        return Reply("" if fault == REFUSED else text, fault=fault, read=read, written=written)

    def _without_key(self, text: str) -> str:
        """Some servers repeat the key that they were given. A short key is replaced only where it is a whole word."""
        key = self.endpoint.key
        if not key or PLACEHOLDER_KEY.fullmatch(key):
            return text
        in_json = orjson.dumps(key).decode()[1:-1]
        spellings = "|".join(map(re.escape, [key, in_json, in_json.replace("/", r"\/")]))
        return re.sub(
            spellings if len(key) > SHORT_KEY_LENGTH else rf"(?<!\w)(?:{spellings})(?!\w)", "[key]", text
        )

    def _failure(self, problem: str) -> Refused:
        return Refused(
            f"The endpoint {self.endpoint.name} {problem.rstrip('.')}. "
            "What it has answered is kept, so the job can be resumed."
        )


def _error_text(body: object) -> str:
    """The words of an error, without the request that it may repeat."""
    if isinstance(body, dict):
        parts = (name if name in ECHO_FIELDS else _error_text(value) for name, value in body.items())
        return " ".join(parts)
    return " ".join(map(_error_text, body)) if isinstance(body, list) else str(body)


def _describe_error(status: int, error_text: str) -> str:
    causes = ", ".join(cause for cause in CAUSES if cause in error_text)
    mention = f", with an error that mentions: {causes}" if causes else ""
    advice = ADVICE.get(status, "")
    return f"answered {status} ({responses.get(status, 'unknown')}){mention}. {advice}".strip()
