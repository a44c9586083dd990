"""The real command in a real browser."""

import os
import re
import subprocess
import sys

import pytest

import kitcore
from tests.support.board import MARKUP, Says, promise, register, sample, store

playwright = pytest.importorskip("playwright.sync_api", reason="needs Playwright, from the dependency group `browser`")
expect = playwright.expect


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("desk")
    state, scratch = folder / "desk.db", tmp_path_factory.mktemp("scratch")
    files = [promise(folder, MARKUP), register(folder), sample("credit_refund", "AR-301.md")]
    files.append(sample("interval_gap", "SP-401-run1.txt"))
    store(files[:1], model=Says("AWAITING_PO", sure=False, confidence=0.4), state=state)
    command = [sys.executable, "-c", "from kitcore.cli import main; main()", "board", *files, "--state", state]
    env = os.environ | {"TMPDIR": str(scratch), "KITCORE_MODEL": "none"}
    with subprocess.Popen([*command, "--port", "0"], stdout=subprocess.PIPE, text=True, cwd=folder, env=env) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0], state
        finally:
            server.terminate()
    assert not list(scratch.iterdir())


def test_from_the_worklist_to_a_correction_that_changes_the_verdict(page):
    page.goto("/")
    page.get_by_role("link", name="OPT-101").click()
    expect(page.locator("#verdict")).to_contain_text("lapsed")
    expect(page.locator("mark")).to_contain_text("it bounced")
    page.locator(".reading summary").click()
    page.locator("button[value=paid]").click()
    expect(page.locator("#verdict")).to_contain_text("live until 2027-08-10")
    expect(page.get_by_role("status")).to_contain_text("lapsed → live")
    page.reload()
    expect(page.locator(".reading summary")).to_contain_text("person")


def test_markup_in_a_note_stays_text(page):
    page.goto("/document?usecase=ptp_watch&id=PTP-201")
    expect(page.locator("#text")).to_contain_text(MARKUP)
    assert page.locator("img, #injected").count() == 0 and page.title() != "ran"


def test_review_works_from_the_keyboard(page, desk):
    page.goto("/review?usecase=credit_refund&id=AR-301")
    unsure = page.locator(".reading.open")
    before, second, third = unsure.count(), unsure.nth(1).get_attribute("id"), unsure.nth(2).get_attribute("id")
    page.keyboard.press("j")
    expect(page.locator(f"#{second}")).to_be_focused()
    page.keyboard.press("1")
    expect(unsure).to_have_count(before - 1)
    expect(page.locator(f"#{third}")).to_be_focused()
    page.goto("/review?usecase=ptp_watch&id=PTP-201")
    page.keyboard.press("Enter")
    expect(page.locator("#verdict .tag")).to_have_text(["ok"])  # as a list, it waits for the other tags to go
    page.keyboard.press("n")
    expect(page.locator("h1")).not_to_contain_text("PTP-201")
    with kitcore.History(desk[1]) as history:
        assert [(item.question, item.label) for item in history.corrections("AR-301")] == [("payee", "student")]
        assert [item.label for item in history.corrections("PTP-201")] == ["AWAITING_PO"]


def test_no_page_is_wider_than_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto("/")
    documents = [link.get_attribute("href") for link in page.locator(".worklist a").all()]
    for url in ["/", "/review", "/runs", "/trace?name=board", *documents]:
        page.goto(url)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, url
