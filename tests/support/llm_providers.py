"""Scripts that make a `Scripted` server answer as each provider does: what it refuses to be sent, and how it fails.

The shapes follow the providers' documentation and errors that their users have published. None was recorded here.
"""

import math
from dataclasses import dataclass, field

from tests.support.servers import answering, completion


def error(status, message, **fields):
    return status, {"error": {"message": message, **fields}}


def google_error(status, name, message):
    return status, [{"error": {"code": status, "message": message, "status": name}}]


def without_message(finish_reason):
    return 200, {"choices": [{"finish_reason": finish_reason, "index": 0}], "usage": {"prompt_tokens": 700}}


def broken_off(**fields):
    """A fragment that would pass for a whole answer."""
    status, body = completion('{"answer": "Mild"}', "error")
    body["choices"][0].update(fields)
    return status, body


def token(text, probability=1.0, **alternatives):
    """`alternatives` are the other tokens that might have been written, with their probabilities."""
    top = [{"token": name, "logprob": math.log(p)} for name, p in {text: probability, **alternatives}.items()]
    return {**top[0], "top_logprobs": top}


def with_logprobs(*tokens):
    """A completion made of these tokens. A plain string is one of which the model was sure."""
    tokens = [token(part) if isinstance(part, str) else part for part in tokens]
    status, body = completion("".join(part["token"] for part in tokens))
    body["choices"][0]["logprobs"] = {"content": tokens}
    return status, body


@dataclass
class Provider:
    # Pairs of a response to one prompt, and the reason that the missing verdict should have.
    faults: list
    # The response to a request that holds each parameter.
    objections: dict = field(default_factory=dict)
    gives_logprobs: bool = False

    def respond(self, body, answer):
        for parameter, objection in self.objections.items():
            if parameter in body:
                return objection
        if self.gives_logprobs and body.get("logprobs"):
            return with_logprobs('{"answer": "', token(answer, 0.9), '"}')
        return answering(answer)


def _unsupported(parameter, more=""):
    message = f"Unsupported parameter: '{parameter}' is not supported with this model.{more}"
    return error(400, message, param=parameter, code="unsupported_parameter")


def _unknown_to_gemini(parameter):
    message = f'Invalid JSON payload received. Unknown name "{parameter}": Cannot find field.'
    return google_error(400, "INVALID_ARGUMENT", message)


PROVIDERS = {
    "openai": Provider(
        [
            (error(400, "Your prompt may violate our usage policy.", code="invalid_prompt"), "refused"),
            (completion(None, refusal="I cannot help with that."), "refused"),
            (error(400, "Reduce the length.", code="context_length_exceeded", param="messages"), "too long"),
            (error(429, "Rate limit reached.", code="rate_limit_exceeded"), "rate limited"),
            (error(500, "The server had an error.", type="server_error"), "server error"),
            (completion("", "length"), "cut off"),
        ],
        # As its reasoning models object.
        {
            "max_tokens": _unsupported("max_tokens", " Use 'max_completion_tokens' instead."),
            "temperature": error(400, "Unsupported value: 'temperature' does not support 0 with this model."),
            "top_p": _unsupported("top_p"),
            "logprobs": error(403, "You are not allowed to request logprobs from this model"),
        },
    ),
    "azure": Provider(
        [
            (
                error(
                    400,
                    "Filtered.",
                    code="content_filter",
                    innererror={"code": "ResponsibleAIPolicyViolation"},
                ),
                "refused",
            ),
            (error(400, "Blocked.", code="ResponsibleAIPolicyViolation"), "refused"),
            (completion(None, "content_filter"), "refused"),
            (
                error(429, "You have exceeded the token rate limit of your pricing tier.", code="429"),
                "rate limited",
            ),
            (error(408, "The operation was timeout.", code="Timeout"), "timed out"),
        ],
        gives_logprobs=True,
    ),
    "gemini": Provider(
        [
            (without_message("content_filter: PROHIBITED_CONTENT"), "refused"),
            (without_message("SAFETY"), "refused"),
            (without_message("length"), "cut off"),
            (
                google_error(400, "INVALID_ARGUMENT", "The input token count exceeds the maximum allowed."),
                "too long",
            ),
            (google_error(429, "RESOURCE_EXHAUSTED", "You exceeded your current quota."), "rate limited"),
            (google_error(503, "UNAVAILABLE", "The model is overloaded."), "server error"),
            (google_error(504, "DEADLINE_EXCEEDED", "The deadline expired."), "timed out"),
        ],
        {"seed": _unknown_to_gemini("seed"), "logprobs": _unknown_to_gemini("logprobs")},
    ),
    "openrouter": Provider(
        [
            (
                error(
                    403, "This model requires moderation.", code=403, metadata={"flagged_input": "too long"}
                ),
                "refused",
            ),
            (error(403, "Blocked by a guardrail.", code=403), "refused"),
            (broken_off(), "server error"),
            (broken_off(error={"code": 502, "message": "Provider disconnected"}), "server error"),
            ((200, error(429, "Rate limited upstream.", code=429)[1]), "rate limited"),
            (error(408, "Your request timed out.", code=408), "timed out"),
            (error(502, "The model is down.", code=502), "server error"),
        ],
        gives_logprobs=True,
    ),
    # It ignores seed, logprobs and response_format.
    "anthropic": Provider(
        [
            (
                error(400, "Output blocked by content filtering policy", type="invalid_request_error"),
                "refused",
            ),
            (error(400, "prompt is too long: 210000 tokens > 200000 maximum"), "too long"),
            (error(413, "Request exceeds the maximum size", type="request_too_large"), "too long"),
            (error(429, "Slow down.", type="rate_limit_error"), "rate limited"),
            (error(529, "Overloaded", type="overloaded_error"), "server error"),
        ],
        {"temperature": error(400, "`temperature` is deprecated for this model.")},
    ),
    "alibaba": Provider(
        [
            (
                error(400, "Input data may contain inappropriate content.", code="data_inspection_failed"),
                "refused",
            ),
            (error(400, "Blocked.", code="DataInspectionFailed"), "refused"),
            (error(400, "Range of input length should be [1, 30720]", code="InvalidParameter"), "too long"),
            (error(429, "Allocated quota exceeded.", code="insufficient_quota"), "rate limited"),
            (error(400, "Required parameters are missing or invalid.", code="InvalidParameter"), "rejected"),
        ],
        gives_logprobs=True,
    ),
    "vllm": Provider(
        [
            (
                error(
                    400,
                    "'max_tokens' or 'max_completion_tokens' is too large. The maximum context length is 900.",
                ),
                "too long",
            ),
            (completion('{"answer": "Mild"}', "abort"), "server error"),
            (error(500, "EngineCore encountered an issue.", code=500), "server error"),
        ],
        gives_logprobs=True,
    ),
    "ollama": Provider(
        [
            # It cuts a long prompt without saying so.
            ((200, answering("Mild")[1] | {"usage": {"prompt_tokens": 9}}), "too long"),
            ((500, {"error": "the model failed to generate a response"}), "server error"),
            (error(503, "server busy, please try again", type="api_error"), "server error"),
            ((429, {"error": "too many requests"}), "rate limited"),
        ],
        gives_logprobs=True,
    ),
}
