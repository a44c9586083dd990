"""A clerk at the keyboard, while scheduled reads go on and a model is under a cap."""

import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

import kitcore
from tests.support.board import promise, register, sample, store
from tests.support.copier import Copier
from tests.support.invoices import WRONG, loopback_model, write_invoice

playwright = pytest.importorskip("playwright.sync_api", reason="needs Playwright, from the dependency group `browser`")
expect = playwright.expect

KITCORE = (sys.executable, "-m", "kitcore")
ENV = os.environ | {"KITCORE_MODEL": "none", "OPENAI_API_KEY": "made-up-key-for-tests"}
HEAD = "Arrangement,Run date,Run number,Promised amount,Promised by,Credited,Dispute flag"
# A file for each kind of doubt that a person can rule on.
FILES = {
    "gap.csv": f"{HEAD}\nGAP,2026-08-17,3,500,2026-07-30,0,no\nGAP,2026-08-24,4,500,2026-07-30,0,no\n",
    "copy-a.csv": f"{HEAD}\nCOPY,2026-08-03,1,500,2026-07-30,0,no\n",
    "copy-b.csv": f"{HEAD}\nCOPY,2026-08-03,1,500,2026-07-30,500,no\n",
    "case.csv": f"{HEAD}\nCASE,2026-08-03,,500,2026-07-30,0,no\ncase,2026-08-10,,500,2026-07-30,0,no\n",
    "unread.csv": f"{HEAD},What they said\nUNREAD,2026-08-03,1,500,2026-07-30,0,no,They dispute the whole of it\n",
}


@contextmanager
def served(folder, *flags):
    command = [*KITCORE, "board", "inbox", "--state", "desk.db", "--port", "0", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=folder, env=ENV) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
        finally:
            server.terminate()


def cron(folder):
    command = [*KITCORE, "read", "inbox", "--state", "desk.db", "--changed"]
    return subprocess.run(command, cwd=folder, env=ENV, capture_output=True, text=True, check=False).stdout


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """A board that starts on an empty inbox, which a scheduled read then fills."""
    folder = tmp_path_factory.mktemp("desk")
    (inbox := folder / "inbox").mkdir()
    with loopback_model({"1": "DISPUTE_OPEN"}) as model, served(folder, *model.flags, "--max-calls", "1") as url:
        for name, text in FILES.items():
            (inbox / name).write_text(text)
        register(inbox, "OPT-103.txt")
        shutil.copy(sample("credit_refund", "AR-301.md"), inbox)
        for run in (1, 2, 3):
            shutil.copy(sample("interval_gap", f"SP-401-run{run}.txt"), inbox)
        other = promise(inbox, "They will not say why.", "other.txt")
        other.write_text(other.read_text().replace("PTP-201", "PTP-202"))
        promise(inbox, "They contest the invoice.")
        (inbox / "letter.txt").write_text("Dear all, the office is shut on Friday.")
        assert "Re-poll now" in cron(folder)
        yield url, folder, model


def tag(page):
    return page.locator("#verdict .action .tag")


def test_the_board_shows_what_the_scheduled_read_stored(page, desk):
    page.goto("/")
    expect(page.locator("#failed")).to_contain_text("letter.txt")
    page.get_by_role("link", name="OPT-103").click()
    expect(page.locator("#text")).to_contain_text("Initial Option Period")


@pytest.mark.parametrize(
    ("id", "code", "turned"),
    [
        ("OPT-103", "late act", "ok"),
        ("GAP", "missed run", "ok"),
        ("COPY", "rival copy", "ok"),
        ("case", "similar id", "ok"),
        ("UNREAD", "unread", "by hand"),
    ],
)
def test_each_kind_of_doubt_is_settled_either_way_and_undone_from_the_keyboard(page, id, code, turned):
    page.goto(f"/review?id={id}")
    for key, status in (("1", "ok"), ("2", turned)):
        expect(page.locator(".reading.open:focus")).to_contain_text(code)
        before = page.locator("#verdict .action strong").inner_text()
        page.keyboard.press(key)
        expect(tag(page)).to_have_text(status)
        after = page.locator("#verdict .action strong").inner_text()
        assert (after == before) == (key == "1")
        page.keyboard.press("u")
        expect(tag(page)).to_have_text("review")


def test_a_label_is_undone_and_a_double_click_gives_only_one(page, desk):
    page.goto("/review?id=AR-301")
    unsure = page.locator(".reading.open")
    before = unsure.count()
    box = unsure.first.locator("button").first.bounding_box()
    page.mouse.click(box["x"] + 20, box["y"] + 10)
    expect(unsure).to_have_count(before - 1)
    box = unsure.first.locator("button").first.bounding_box()
    page.mouse.move(box["x"] + 20, box["y"] + 10)
    page.mouse.down(click_count=2), page.mouse.up(click_count=2)
    page.keyboard.press("u")
    expect(unsure).to_have_count(before)
    with kitcore.History(desk[1] / "desk.db") as history:
        assert [bool(each.undone_at) for each in history.corrections("AR-301")] == [True]


def test_export_takes_a_filter_that_was_chosen_but_not_applied(page):
    page.goto("/")
    page.get_by_label("Use case").select_option("option_clock")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    assert len(download.value.path().read_text().splitlines()) == 2


def test_a_cap_holds_across_presses(page, desk):
    _, folder, model = desk
    for id, said in (("PTP-201", "1 model call"), ("PTP-201", "0 model calls"), ("PTP-202", "max_calls")):
        page.goto(f"/document?id={id}")
        page.locator("#again").click()
        expect(page.get_by_role("status")).to_contain_text(said, timeout=180_000)
    assert len(model.seen) == 1
    assert "PTP-201" in cron(folder)  # what the board learnt is news to the scheduled read
    page.goto("/document?id=PTP-201")
    expect(page.locator("#sent")).to_contain_text("Spent on this run so far: 1 model call")


def test_a_schemas_value_is_shown_on_its_page_and_corrected_from_the_keyboard(page, tmp_path):
    write_invoice(tmp_path)
    schema = kitcore.registry.load_schema(f"{tmp_path}/invoice.py:Invoice")
    with ThreadPoolExecutor() as thread:  # Playwright has this thread's event loop
        thread.submit(
            store, tmp_path / "inbox", schema=schema, model=Copier(WRONG), state=tmp_path / "desk.db"
        ).result()
    with served(tmp_path, "--schema", "invoice.py:Invoice") as url:
        page.set_viewport_size({"width": 360, "height": 740})
        page.goto(f"{url}/review")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.get_by_label("total").focus()
        expect(page.locator("mark.shown")).to_have_text("100.00")
        page.get_by_label("total").fill("500.50")
        page.keyboard.press("Enter")
        expect(page.get_by_label("vendor")).to_be_focused()
        page.keyboard.press("Enter")
        expect(tag(page)).to_have_text("ok")
        page.keyboard.press("u")
        expect(tag(page)).to_have_text("review")
