import pytest
from sklearn.metrics import cohen_kappa_score

from annotation.studies import members
from reviews.agreement import summary
from tests.support import cast

pytestmark = pytest.mark.django_db

XY = "questions: [{name: concern, kind: choice, options: [x, y]}]"


def figures(study, **view):
    study.refresh_from_db()
    return summary.of_study(study, **view)["questions"]["concern"]


def test_one_shared_label_is_undefined_beside_full_agreement():
    [pair] = figures(cast.study(cast.labelled(A="xxx", B="xxx"), XY))["pairs"]
    assert (pair["kappa"], pair["n"], pair["agreement"]["value"]) == (None, 3, 1)
    assert pair["reason"] == "both used one and the same label"


def test_missing_is_not_a_category():
    found = figures(cast.study(cast.labelled(A="xxyyx", B=[*"xyyy", None]), XY))
    assert found["alpha"]["value"] == pytest.approx(0.5333, abs=1e-4)


def test_skips_are_left_out_and_a_removed_members_answers_stay_in():
    study = cast.study(cast.dialogues(6), XY)
    for person, labels in zip(cast.people(study, "AB"), ["xxyy", "xyyy"], strict=True):
        while item := person.next():
            number = cast.number_of(item)
            person.submit(item, {"1": " xy".index(labels[number])}) if number < 4 else person.skip(item)
    members.change(member=person.member, role="annotator", state="removed")
    [pair] = figures(study)["pairs"]
    assert (pair["kappa"], pair["n"]) == (pytest.approx(0.5), 4)


def test_rating_is_weighted_over_the_whole_scale():
    study = cast.study(
        cast.labelled(A=[1, 2, 5, 5], B=[2, 1, 5, 2]),
        "questions: [{name: concern, kind: rating, scale: [1, 5]}]",
    )
    assert figures(study)["pairs"][0]["kappa"] == pytest.approx(0.5417, abs=1e-4)


def test_multi_question_has_kappa_for_each_option():
    a, b = [["x"], ["x", "y"], [], ["y"], ["x"]], [["x"], ["y"], ["x"], ["y"], ["x", "y"]]
    found = figures(cast.study(cast.labelled(A=a, B=b), XY.replace("choice", "multi")))
    for option in "xy":
        expected = cohen_kappa_score([option in each for each in a], [option in each for each in b])
        assert found["options"][option]["pairs"][0]["kappa"] == pytest.approx(expected)
    assert found["pairs"][0]["kappa"] == pytest.approx(
        cohen_kappa_score(list(map(str, a)), list(map(str, b)))
    )


def test_answers_that_are_not_clean_count_only_in_the_view_named_for_them():
    records = cast.labelled(A="xyxy", B="xyyx")
    for record in records[2:]:
        record["answers"][1]["clean"] = False
    study = cast.study(records, XY)
    assert [figures(study, clean=clean)["pairs"][0]["kappa"] for clean in (True, False)] == [1, 0]


def test_page_is_current_as_answers_arrive():
    study = cast.study(cast.labelled(A="xyxyxyxy"), XY)
    owner = cast.owner(study)
    assert b"from two people yet" in owner.get("agreement").content
    owner.work(values=lambda item: {"1": 1 + cast.number_of(item) % 2})
    page = owner.get("agreement").content.decode()
    assert "1.00" in page and "n = 8" in page and "<svg" in page
