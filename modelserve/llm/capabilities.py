"""The Test button: finds out which parameters an endpoint takes, with a prompt that holds no study's text."""

from copy import copy
from dataclasses import replace
from typing import TypedDict

from annotation.core.errors import Refused
from annotation.schema.kinds.base import object_of
from modelserve.llm.requests import REJECTED, SERVER_ERROR, EndpointDown, Reply, Request
from modelserve.models import Endpoint

# Someone is waiting for the page.
MAX_SECONDS = 30
PLAIN_REQUEST = Request(
    0,
    [
        {"role": "system", "content": 'Write nothing but {"answer": "Yes"} or {"answer": "No"}.'},
        {"role": "user", "content": "Is snow cold?"},
    ],
    max_tokens=200,
    temperature=None,
    top_p=0.9,
    seed=1,
    schema=object_of({"answer": {"type": "string", "enum": ["Yes", "No"]}}),
)
# Each is tried alone, and this is what it means if the endpoint does not take it.
CONSEQUENCES = {
    "temperature": "The server's own temperature is used.",
    "top_p": "The server's own top p is used.",
    "seed": "Sampled replies cannot be repeated.",
    "response_format": "JSON is asked for in the prompt alone.",
    "logprobs": "Verdicts have no probabilities.",
}


class Capability(TypedDict):
    parameter: str
    is_taken: bool
    # What follows if it is not.
    consequence: str


def find_out(*, endpoint: Endpoint) -> list[Capability]:
    """Stores which parameters the endpoint refuses, so that no run sends them. If it fails, nothing is stored."""
    # The OpenAI client is slow to import, and no other page needs it.
    from modelserve.llm.remote import EndpointBackend

    untested = copy(endpoint)
    untested.unsupported = []
    untested.timeout = min(endpoint.timeout, MAX_SECONDS)
    backend = EndpointBackend(untested, sends_seed=True, retries=1)

    def send_with(parameter: str) -> Reply:
        request = replace(PLAIN_REQUEST, temperature=0) if parameter == "temperature" else PLAIN_REQUEST
        try:
            reply = backend.send(request, without=CONSEQUENCES.keys() - {parameter})
        except EndpointDown as down:
            raise Refused(f"The endpoint {endpoint.name} {down.problem}") from None
        # Once the plain request has worked, an error about a request is the parameter's doing.
        if reply.problem and not (parameter and reply.fault in (REJECTED, SERVER_ERROR)):
            raise Refused(f"The endpoint {endpoint.name} {reply.problem}")
        return reply

    send_with("")
    reply_by_parameter = {parameter: send_with(parameter) for parameter in CONSEQUENCES}
    failed = {parameter for parameter, reply in reply_by_parameter.items() if reply.problem}
    endpoint.unsupported = sorted(backend.unsupported | failed)
    endpoint.save(update_fields=["unsupported"])
    not_taken = set(endpoint.unsupported)
    if not reply_by_parameter["logprobs"].option_probabilities:
        not_taken.add("logprobs")
    consequences = {"max_tokens": "The limit is sent as max_completion_tokens.", **CONSEQUENCES}
    return [
        Capability(parameter=parameter, is_taken=parameter not in not_taken, consequence=consequence)
        for parameter, consequence in consequences.items()
    ]
