"""The page, in Chromium or Chrome if one is on the PATH."""

from shutil import which

import pytest
from playwright.sync_api import expect, sync_playwright

BROWSER = next(filter(None, map(which, ["chromium", "chromium-browser", "google-chrome"])), None)
MARKUP = '<img src=x onerror="document.title=1"></div><script>document.title=2</script>&amp;'

pytestmark = pytest.mark.skipif(not BROWSER, reason="Chromium is not installed.")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER)


def test_a_note_is_shown_with_its_attributes_and_codes_and_markup_stays_text(
    browser, served, model, tmp_path
):
    (fixes := tmp_path / "fixes.csv").write_text(
        "term,action,label,code\nzork,always,<u>Drug</u>,<b>Z1</b>\n"
    )
    client, page, requests, messages = (
        served(model.adjusted(corrections=fixes)),
        browser.new_page(),
        [],
        [],
    )
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: messages.append(message.text))
    page.goto(client.url)
    note = f"😀 She denies chest pain.\n\n{MARKUP}\n\nTakes zork."
    page.get_by_label("Note").fill(note)
    page.get_by_role("button", name="Tag").click()
    expect(page.get_by_role("row").filter(has_text="chest pain")).to_contain_text("negated")
    expect(page.get_by_role("row").filter(has_text="<u>Drug</u>")).to_contain_text("<b>Z1</b>")
    assert page.locator("#found .nerfw").text_content() == note
    assert page.locator("mark.negated").first.text_content() == "chest pain"
    assert page.locator("#found").locator("img, script, b, u").count() == 0
    assert (page.title(), messages) == ("nerfw", [])
    assert all(url.startswith(client.url) for url in requests)


def test_the_page_asks_for_the_token_and_shows_refusals(browser, served, model):
    token, page = "a-token-for-these-tests", browser.new_page()
    page.goto(served(model, token=token, max_bytes=100).url)

    def tag(note, token):
        page.get_by_label("Token").fill(token)
        page.get_by_label("Note").fill(note)
        page.keyboard.press("Control+Enter")

    tag("Chest pain.", "wrong")
    expect(page.get_by_role("alert")).to_contain_text("token is missing or wrong")
    tag("Chest pain.", token)
    expect(page.locator("mark").first).to_have_text("Chest pain")
    expect(page.get_by_role("alert")).to_be_empty()
    tag("Chest pain. " * 10, token)
    expect(page.get_by_role("alert")).to_contain_text("larger than 100 bytes")
    assert page.locator("mark").count() == 0
