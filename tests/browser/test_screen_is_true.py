"""What the labelling screen shows is what is stored, under the right name."""

import pytest
from playwright.sync_api import expect

from annotation.access import members
from annotation.models import Answer, Lease, Note
from tests.support import browser, cast
from tests.support.browser import expect_answered, lease_on, press
from tests.support.cast import MILD, SEVERE

CODEBOOK = """
questions:
  - name: concern
    kind: choice
    options: [{name: Mild, definition: An everyday setback.}, {name: Severe, definition: A loss.}, Grave]
"""
GRAVE = {"1": 3}


@pytest.fixture
def study(transactional_db):
    return cast.study(cast.dialogues(12), CODEBOOK)


@pytest.fixture
def a(study):
    return cast.Person(study, "A")


def answers():
    return list(Answer.objects.order_by("pk").values_list("values", flat=True))


def go_back(page):
    press(page, "b")
    expect(page.locator("#banner")).to_contain_text("You answered this earlier")


def second_tab(page, person):
    tab = page.context.new_page()
    browser.open_desk(tab, person)
    return tab


@pytest.mark.parametrize("kind", ["choice", "multi"])
def test_retired_option_is_shown_on_the_answer_that_has_it_and_is_kept(desk, transactional_db, kind):
    study = cast.study(cast.dialogues(3), CODEBOOK.replace("choice", kind))
    a, values = cast.Person(study, "A"), GRAVE if kind == "choice" else {"1": [1, 3]}
    a.work(1, values)
    cast.edit_option(study, 2, retired=True)
    page = desk(a)
    expect(page.locator("#questions")).not_to_contain_text("Grave")
    go_back(page)
    expect(page.get_by_label("Grave (retired)")).to_be_checked()
    with page.expect_response("**/answer") as sent:
        press(page, "Enter")
    assert sent.value.ok and answers() == [values]


@pytest.mark.parametrize(("change", "ticked"), [({"merged_into": 2}, ["Severe"]), ({"retired": True}, [])])
def test_draft_that_outlasts_its_option_submits_only_what_it_shows(desk, study, a, change, ticked):
    page = desk(a)
    press(page, "3")
    cast.edit_option(study, 2, **change)
    page.reload()
    expect(page.locator("#changed")).to_contain_text("3 is no longer used")
    press(page, "Escape")
    expect(page.locator(".option:has(:checked)")).to_contain_text(ticked)
    page.get_by_role("button", name="Submit").click()
    if ticked:
        expect_answered(page, 1)
    else:
        expect(page.locator("#problem")).to_contain_text("needs an answer")
    assert answers() == [SEVERE] * len(ticked)


def test_keys_that_have_moved_stop_the_work_until_that_is_read(desk, study, a):
    page = desk(a)
    cast.edit_option(study, 0, retired=True)
    press(page, "2 Enter")
    expect_answered(page, 1)
    expect(page.locator("#changed")).to_contain_text("1 is now Severe, 2 is now Grave")
    press(page, "2 Enter Escape 1 Enter")
    expect_answered(page, 2)
    assert answers() == [SEVERE] * 2


def test_abandoned_change_does_not_come_back_as_if_saved(desk, a):
    page = desk(a)
    press(page, "1 Enter")
    expect_answered(page, 1)
    go_back(page)
    press(page, "2 s")
    page.reload()
    expect_answered(page, 1)
    go_back(page)
    expect(page.get_by_label("Mild")).to_be_checked()


@pytest.mark.parametrize(("key", "field"), [("s", "#reason"), ("f", "#note")])
def test_cancelled_words_do_not_appear_on_another_item(desk, a, key, field):
    page = desk(a)
    press(page, key)
    page.locator(field).fill("About the first item")
    press(page, f"Escape 1 Enter {key}")
    expect(page.locator(field)).to_be_visible()
    expect(page.locator(field)).to_have_value("")


@pytest.mark.parametrize("offline", [True, False])
def test_second_tab_lets_go_of_an_item_that_the_first_has_answered(desk, a, offline):
    first = desk(a)
    second, lease = second_tab(first, a), lease_on(first)
    assert lease_on(second) == lease
    first.context.set_offline(offline)
    press(first, "1 Enter")
    expect(second.locator("#notice")).to_contain_text("in another tab")
    assert lease_on(second) != lease
    press(second, "2 Enter")
    first.context.set_offline(False)
    expect_answered(second, 2)
    assert answers() == [MILD, SEVERE]


def test_answer_from_another_browser_is_replaced_only_on_purpose(desk, a):
    first, second = desk(a), desk(a)
    press(second, "2")
    press(first, "1 Enter")
    expect_answered(first, 1)
    press(second, "Enter")
    expect(second.locator("#banner")).to_contain_text("Your saved answer is: Mild")
    expect(second.get_by_label("Severe")).to_be_checked()
    assert answers() == [MILD]
    with second.expect_response("**/answer"):
        press(second, "Enter")
    assert answers() == [SEVERE]


def test_old_tab_stops_when_someone_else_signs_in_and_its_answer_waits_for_its_author(
    desk, live_server, study, a
):
    page, b = desk(a), cast.Person(study, "B")
    expect(page.locator("#who")).to_have_text("Signed in as A")
    browser.sign_in(page.context, live_server.url, b)
    press(page, "2 Enter")
    expect(page.locator("#rest")).to_contain_text("Someone else has signed in")
    expect(page.locator("#desk")).to_be_hidden()
    assert answers() == [] and not b.member.leases.exists()
    browser.sign_in(page.context, live_server.url, a)
    expect_answered(page, 1)
    assert Answer.objects.get().member == a.member


def test_paused_members_answer_waits_and_is_sent_when_they_are_resumed(desk, a):
    page = desk(a)
    members.change(member=a.member, role="annotator", state="paused")
    press(page, "2 Enter")
    expect(page.locator("#rest")).to_contain_text("One unsent answer in this browser will be sent if")
    assert answers() == []
    members.change(member=a.member, role="annotator", state="active")
    expect_answered(page, 1)
    assert answers() == [SEVERE]


def test_removed_member_is_told_so_and_promised_nothing(desk, a):
    page = desk(a)
    members.change(member=a.member, role="annotator", state="removed")
    press(page, "2 Enter")
    expect(page.locator("#rest")).to_contain_text("no longer a member")
    expect(page.locator("#rest")).to_contain_text("will not be sent")
    expect(page.locator("#signed-out")).to_be_hidden()


def test_request_that_hangs_shows_as_unsent_well_before_it_times_out(desk, a):
    page, hung = desk(a), []
    page.route("**/answer", lambda route: hung.append(route))
    press(page, "1 Enter")
    expect(page.locator("#saved")).to_contain_text("1 unsent")
    assert len(hung) == 1
    hung[0].continue_()
    expect_answered(page, 1)


def test_risk_flag_is_said_to_have_arrived_only_when_it_has(desk, a):
    page = desk(a)
    page.context.set_offline(True)
    press(page, "f ArrowDown ArrowDown Tab Enter")
    expect(page.locator("#risk-unsent")).to_be_visible()
    expect(page.locator("#notice")).to_be_hidden()
    page.context.set_offline(False)
    expect(page.locator("#notice")).to_contain_text("Your alert has arrived")
    expect(page.locator("#risk-unsent")).to_be_hidden()
    assert Note.objects.get().kind == "risk"


def test_double_click_declines_one_dialogue(desk, a):
    page = desk(a)
    lease, button = lease_on(page), page.get_by_role("button", name="I can't read this one")
    button.click()
    expect(page.locator(f"#desk:not([data-lease='{lease}']) .question")).to_be_visible()
    button.dispatch_event("click", {"detail": 2})
    press(page, "1 Enter")
    expect_answered(page, 1)
    assert Lease.objects.filter(state="declined").count() == 1


def test_tap_leaves_no_definition_lying_over_the_screen_and_a_button_shows_them_in_place(desk, a):
    page = desk(a, **browser.PHONE)
    page.locator(".option", has_text="Mild").tap()
    expect(page.get_by_label("Mild")).to_be_checked()
    expect(page.locator("#questions .meaning:visible")).to_have_count(0)
    page.get_by_role("button", name="Definitions").tap()
    expect(page.locator("#questions .meaning:visible")).to_have_count(2)
    assert page.locator("#questions .meaning").first.evaluate("e => getComputedStyle(e).position") == "static"


def test_mouse_still_brings_up_a_definition(desk, a):
    page = desk(a)
    page.locator(".option", has_text="Mild").hover()
    expect(page.locator("#questions .meaning:visible")).to_have_text("An everyday setback.")


def test_owner_pauses_someone_from_their_page_and_a_draft_brings_the_news(desk, window, study, a):
    labelling, page = desk(a), window(cast.owner(study))
    page.goto(f"{a.pages}team/{a.member.pk}")
    page.get_by_label("State").select_option("Paused")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("A is now paused")).to_be_visible()
    press(labelling, "1")
    expect(labelling.locator("#rest")).to_contain_text("Your labelling is paused")
