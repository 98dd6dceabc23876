from playwright.sync_api import expect

from annotation.models import Decision
from tests.support import cast
from tests.support.browser import press


def test_disagreements_are_settled_by_keyboard_alone(window):
    study = cast.study(
        cast.labelled(ann=[1, 1, 1], bob=[5, 4, 3]),
        "questions: [{name: concern, kind: rating, scale: [1, 5]}]",
    )
    owner = cast.owner(study)
    page, other = window(owner), window(cast.Person(study, "R", "researcher"))
    for each in (page, other):
        each.goto(f"{owner.pages}adjudicate/queue")
        expect(each.locator(".vote")).to_have_count(2)
    assert "bob" not in page.content()
    press(page, "2 n")
    expect(page.locator(".votes")).to_contain_text("bob")
    press(page, "c w h y Enter")
    expect(page.locator("#log")).to_have_text("owner why")
    press(page, "Enter")
    expect(page.locator("#saved")).to_have_text("Decided. Item 2 of 3")

    press(other, "4 Enter")
    expect(other.locator("#problem")).to_contain_text("Someone has decided this item")
    expect(other.locator("#log")).to_contain_text("owner concern: 2")

    press(page, "Enter")
    expect(page.locator("#problem")).to_contain_text("needs a decision")
    press(page, "m Enter")
    expect(page.locator("#saved")).to_contain_text("Item 3 of 3")
    press(page, "v l")
    expect(page.get_by_text("No disagreement is waiting")).to_be_visible()
    decided = list(Decision.objects.order_by("pk").values_list("value", "ambiguous", "item__use"))
    assert decided[:2] == [(2, False, ""), (None, True, "")] and decided[2] in [
        (1, False, "gold"),
        (3, False, "gold"),
    ]
