"""Missing verdicts: their share by stratum, and asking for them again."""

import pytest

from annotation.core.errors import Refused
from modelserve.judges import missing
from modelserve.llm import remote
from tests.modelserve.llm.test_endpoints import JUDGE, number, verdicts
from tests.support import cast
from tests.support.llm_providers import error
from tests.support.servers import answering, completion

BLOCKED = error(400, "Input data may contain inappropriate content.")
ABOUT_REPLIES = "questions: [{name: concern, kind: choice, options: [Mild, Severe], about: candidate}]"
CANDIDATES = [{"source": "peer", "text": "Kind words"}, {"source": "model", "text": "Grim words"}]


@pytest.fixture(autouse=True)
def no_retries(monkeypatch):
    monkeypatch.setattr(remote, "RETRIES", 0)


def shares_by_stratum(study, field=""):
    table = missing.shares(study.raters.get(), field).blocks[-1]
    return {
        name["text"]: (share["numbers"]["value"], share["numbers"]["n"]) for name, _, share in table["rows"]
    }


def test_share_is_shown_by_metadata_and_by_peoples_answers(server):
    records = cast.labelled(ann=["Severe"] * 4 + ["Mild"] * 8)
    for n, record in enumerate(records):
        record["meta"] = {"forum": "crisis" if n < 6 else "grief"}
    study = cast.study(records)
    server.script = lambda text, body: BLOCKED if number(text) < 3 else answering("Mild")
    cast.run(study, "judge", **JUDGE)
    assert shares_by_stratum(study) == {"crisis": (0.5, 6), "grief": (0, 6)}
    assert shares_by_stratum(study, "answer to concern") == {"Mild": (0, 8), "Severe": (0.75, 4)}
    assert shares_by_stratum(study, "no such field") == shares_by_stratum(study)


def test_share_is_shown_by_reply_source_and_only_the_missing_reply_is_asked_about_again(server):
    study = cast.study(cast.dialogues(3, candidates=CANDIDATES), ABOUT_REPLIES)
    server.script = lambda text, body: BLOCKED if "Grim" in text else answering("Mild")
    cast.run(study, "judge", **JUDGE)
    assert shares_by_stratum(study) == {"model": (1, 3), "peer": (0, 3)}
    server.requests.clear()
    server.script = lambda text, body: answering("Severe")
    cast.run(study, "ask-again", judge="big judge 1")
    assert len(server.texts) == 3 and all("Grim" in text for text in server.texts)
    assert missing.shares(study.raters.get()) is None


def test_asking_again_fills_what_it_can_and_counts_every_prompt(server, study):
    first = {0: BLOCKED, 1: error(429, "Slow down."), 2: completion("Hmm."), 3: error(500, "Oops")}
    server.script = lambda text, body: first.get(number(text), answering("Mild"))
    cast.run(study, "judge", **JUDGE)
    server.requests.clear()
    server.script = lambda text, body: BLOCKED if number(text) == 3 else answering("Severe")
    result = cast.run(study, "ask-again", judge="big judge 1")
    assert sorted(map(number, server.texts)) == [0, 1, 2, 3] and result["job"].queue == "endpoints"
    assert verdicts(study) == {f"d{n}": "Severe" if n < 3 else "Mild" for n in range(12) if n != 3}
    assert "gave 3 of 4 missing verdicts. Still missing: 1 refused." in result["message"]
    assert "over 14 prompts" in result["message"]
    server.script = lambda text, body: answering("Mild")
    assert cast.run(study, "ask-again", judge="big judge 1")["missing"] == {}
    with pytest.raises(Refused, match="has no missing verdict"):
        cast.run(study, "ask-again", judge="big judge 1")


def test_verdict_that_shared_a_prompt_with_a_missing_one_never_changes(server):
    study = cast.study(cast.dialogues(1, candidates=CANDIDATES), ABOUT_REPLIES)
    server.script = lambda text, body: completion('{"A": "Mild"}')
    cast.run(study, "judge", together=True, **JUDGE)
    server.script = lambda text, body: completion('{"A": "Severe", "B": "Severe"}')
    cast.run(study, "ask-again", judge="big judge 1")
    cells = study.raters.get().suggestions.get().values.values()
    assert {cell["place"]: cell["value"] for cell in cells} == {0: 1, 1: 2}


def test_asking_again_goes_through_any_number_of_items_that_fail_again(server, study):
    server.script = lambda text, body: BLOCKED
    cast.run(study, "judge", **JUDGE)
    server.script = lambda text, body: error(500, "Oops") if number(text) < 11 else answering("Mild")
    assert cast.run(study, "ask-again", judge="big judge 1")["missing"] == {"server error": 11}
