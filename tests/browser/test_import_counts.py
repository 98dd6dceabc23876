from playwright.sync_api import expect

from annotation.jobs import runner
from tests.support import cast


def test_page_follows_the_count_of_a_large_upload(window):
    study = cast.study(cast.dialogues(3))
    owner = cast.owner(study)
    page = window(owner)
    page.goto(f"{owner.pages}import")
    lines = cast.as_lines(cast.dialogues(2_100)).encode()
    page.get_by_label("One file or several").set_input_files(
        {"name": "many.jsonl", "mimeType": "text/plain", "buffer": lines}
    )
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#counting")).to_be_visible()
    runner.execute(study.jobs.get(kind="count_upload").pk)
    expect(page.get_by_text("2,097 new, 3 unchanged and 0 changed.")).to_be_visible()
