"""Reads a server's error, in the words of any of the providers.

An error may repeat the key or the prompt, so its words are never shown. We describe it ourselves.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from http.client import responses
from typing import Self

from modelserve.llm.requests import RATE_LIMITED, REFUSED, REJECTED, SERVER_ERROR, TIMED_OUT, TOO_LONG

# The statuses with which a server objects to what a request holds.
BAD_REQUEST_STATUSES = (400, 403, 413, 422)
# After these, as after a redirect, no request can succeed.
FATAL_STATUSES = (401, 402, 404, 405)
FAULT_BY_STATUS = {408: TIMED_OUT, 413: TOO_LONG, 429: RATE_LIMITED, 504: TIMED_OUT}
PATTERN_BY_FAULT = {
    REFUSED: re.compile(
        r"content[_ ](?:filter|policy|management)|invalid_prompt|responsibleai|moderation|flagged|guardrail"
        r"|inappropriate content|data_?inspection_?failed|prohibited_content"
    ),
    TOO_LONG: re.compile(
        r"context[_ ](?:length|size|window)|too long|input token count|range of input length"
    ),
}
# How servers say that they do not take a parameter at all, as opposed to this value of it.
UNSUPPORTED = re.compile(
    r"unsupported|not support|unknown|unrecogni[sz]ed|unexpected|deprecated|not (?:allowed|permitted)|cannot both"
)
# A server that wants only one of the first two names both, and the temperature matters more.
SAMPLING_PARAMETERS = ("top_p", "temperature", "seed")
# Parameters that a reply can do without, and the words by which an error names each.
WORDS_BY_EXTRA_PARAMETER = {
    "max_tokens": ("max_completion_tokens",),
    "logprobs": ("logprobs",),
    "response_format": ("response_format", "json_schema"),
}
ADVICE = {
    401: "An admin should check its key.",
    402: "Its account may be out of credit.",
    403: "Its key may not be allowed this model.",
    404: "An admin should check its address and its model's name.",
    429: "It is overloaded, or its account has reached a limit. Fewer requests at once may help.",
}
# The only words of a server's error that our own message may repeat.
CAUSES = (
    *SAMPLING_PARAMETERS,
    *("max_tokens", "max_completion_tokens", "system", "stream", "quota", "memory", "api key", "arrearage"),
)
# The fields of an error in which servers repeat the request.
ECHO_FIELDS = {"flagged_input", "input", "prompt", "messages"}


@dataclass(frozen=True)
class ProviderError:
    status: int
    # In lower case, without the request that it may repeat.
    words: str

    @classmethod
    def from_body(cls, status: int, body: object) -> Self:
        return cls(status, _words(body).lower())

    @classmethod
    def from_completion(cls, error: object) -> Self:
        """OpenRouter answers 200 once the model has begun, and then puts the status in the error."""
        code = error.get("code") if isinstance(error, dict) else None
        return cls.from_body(code if isinstance(code, int) and 400 <= code < 600 else 500, error)

    @property
    def is_fatal(self) -> bool:
        return self.status < 400 or self.status in FATAL_STATUSES

    @property
    def fault(self) -> str:
        if self.status in BAD_REQUEST_STATUSES:
            for fault, pattern in PATTERN_BY_FAULT.items():
                if pattern.search(self.words):
                    return fault
        return FAULT_BY_STATUS.get(self.status, SERVER_ERROR if self.status >= 500 else REJECTED)

    def unsupported_parameter(self, sent: Collection[str]) -> str | None:
        """The parameter, of those that were sent, which the server says that it does not take."""
        if self.fault != REJECTED:
            return None
        named = [
            parameter
            for parameter, words in WORDS_BY_EXTRA_PARAMETER.items()
            if any(word in self.words for word in words)
        ]
        if UNSUPPORTED.search(self.words):
            named += [parameter for parameter in SAMPLING_PARAMETERS if parameter in self.words]
        return next((parameter for parameter in named if parameter in sent), None)

    @property
    def description(self) -> str:
        """It follows the endpoint's name in a sentence."""
        causes = ", ".join(cause for cause in CAUSES if cause in self.words)
        mention = f", with an error that mentions: {causes}" if causes else ""
        advice = ADVICE.get(self.status, "")
        return f"answered {self.status} ({responses.get(self.status, 'unknown')}){mention}. {advice}".strip()


def _words(body: object) -> str:
    if isinstance(body, dict):
        return " ".join(name if name in ECHO_FIELDS else _words(value) for name, value in body.items())
    return " ".join(map(_words, body)) if isinstance(body, list) else str(body)
