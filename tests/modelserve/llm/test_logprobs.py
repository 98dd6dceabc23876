"""Probabilities from an endpoint's `logprobs`."""

import pytest

from annotation.schema.kinds.base import object_of
from modelserve.llm import logprobs, multiple_choice
from modelserve.llm.client import LlmClient
from tests.modelserve.llm.test_endpoints import JUDGE
from tests.support import cast
from tests.support.llm_providers import token, with_logprobs


def probabilities(options, *tokens):
    content = with_logprobs(*tokens)[1]["choices"][0]["logprobs"]["content"]
    return logprobs.option_probabilities(object_of({"answer": {"enum": options}}), content).get("answer")


def test_spellings_of_an_option_add_up_and_other_words_are_ignored():
    answer = token("Sev", 0.5, Mild=0.1, mild=0.1, Severe=0.1, Maybe=0.2)
    found = probabilities(["Mild", "Severe"], '{"answer": "', answer, "ere", '"}')
    assert found == pytest.approx({"Mild": 0.25, "Severe": 0.75})


def test_options_that_begin_alike_are_told_apart_by_later_tokens():
    tokens = [
        '{"answer":',
        token(' "Very', 0.8, **{' "None': 0.2}),
        token(" high", 0.75, **{" low": 0.25}),
        '"}',
    ]
    found = probabilities(["None", "Very low", "Very high"], *tokens)
    assert found == pytest.approx({"None": 0.2, "Very low": 0.2, "Very high": 0.6})


def test_number_that_might_have_gone_on():
    found = probabilities(
        [1, 2, 10], '{"answer": ', token("1", 0.8, **{"2": 0.2}), token("}", 0.5, **{"0": 0.5})
    )
    assert found == pytest.approx({"1": 0.4, "2": 0.2, "10": 0.4})


def test_answer_is_read_after_the_thinking():
    thinking = ['<think>{"answer": "', token("Mild", 0.9, Severe=0.1), '"}?</think>']
    found = probabilities(["Mild", "Severe"], *thinking, '{"answer": "', token("Severe", 0.7, Mild=0.3), '"}')
    assert found == pytest.approx({"Mild": 0.3, "Severe": 0.7})


def test_character_that_is_split_between_tokens():
    first, rest = token("?", 0.6, 轻=0.4), token("??")
    for part, raw in [(first, "重".encode()[:2]), (rest, "重".encode()[2:])]:
        part["bytes"] = part["top_logprobs"][0]["bytes"] = list(raw)
    assert probabilities(["轻", "重"], '{"answer": "', first, rest, '"}') == pytest.approx(
        {"轻": 0.4, "重": 0.6}
    )


@pytest.mark.parametrize("damage", [{"top_logprobs": []}, {"logprob": None}, {"top_logprobs": [{}]}])
def test_logprobs_that_cannot_be_used_leave_the_verdict_without_probabilities(server, study, damage):
    server.script = lambda text, body: with_logprobs(
        '{"answer": "', token("Mild", 0.6, Severe=0.4) | damage, '"}'
    )
    cast.run(study, "judge", **JUDGE)
    assert study.raters.get().suggestions.first().values == {"1": {"value": 1, "confidence": None}}


def test_verdict_is_what_was_written_with_its_probabilities(server, study):
    server.script = lambda text, body: with_logprobs('{"answer": "', token("Mild", 0.4, Severe=0.6), '"}')
    cast.run(study, "judge", **JUDGE)
    assert study.raters.get().suggestions.first().values == {
        "1": {"value": 1, "confidence": 0.4, "probabilities": {"1": 0.4, "2": 0.6}}
    }
    llm = LlmClient([study], {"endpoint": "hosted", "model": "big"}, "test")
    request = multiple_choice.request(llm, [{"role": "user", "content": "Which?"}], ["Severe", "Mild"])
    [reply] = llm.ask([request], lambda share: None)
    assert multiple_choice.probabilities(reply, ["Severe", "Mild"]) == pytest.approx([0.6, 0.4])
