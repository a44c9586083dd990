import csv
import html
import io
import re
import socket
import sys

import pytest
from pydantic import BaseModel

import kitcore
from kitcore.board import serve
from tests.support.board import BOUNCED, MARKUP, Says, promise, register, sample, store

OPTION = "/document?usecase=option_clock&id=OPT-101"
PROMISE = "/document?usecase=ptp_watch&id=PTP-201"
REGISTER = sample("option_clock", "OPT-101.txt")


def text(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", markup)).split())


def ids(page):
    return [html.unescape(found) for found in re.findall(r"data-stop>([^<]+)</a>", page.text)]


def marks(page):
    return [text(found) for found in re.findall(r"<mark[^>]*>(.*?)</mark>", page.text, re.DOTALL)]


def label(client, url, name):
    return client.post(
        url, data={"reading": re.search(r'"reading" value="(\w+)', client.get(url).text)[1], "label": name}
    )


class Ticket(kitcore.Record):
    note: str


class Triage(BaseModel):
    angry: bool


MOOD = kitcore.Question("mood", "Is the writer angry?", labels={"angry": "yes", "calm": "no"}, neutral="calm")


class Tickets(kitcore.UseCase):
    name, record, answer, questions = "tickets", Ticket, Triage, (MOOD,)

    def ask(self, record):
        yield kitcore.Passage(MOOD, record.note)

    def decide(self, record, labels, rulebook, carried):
        angry = labels.get(MOOD) == "angry"
        return kitcore.Decision(Triage(angry=angry), action="Ring back." if angry else record.note, urgency=3 * angry)


def tickets(folder, rows):
    with (path := folder / "tickets.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "note"), *rows])
    return path


def test_with_nothing_given_it_shows_every_sample_by_urgency_and_says_that_the_store_is_temporary(board, tmp_path):
    client = board()
    page = client.get("/")
    urgencies = re.findall(r'class="urgency u(\d)', page.text)
    assert {"OPT-101", "PTP-201", "AR-301", "SP-401/E1/2026-09-13"} <= set(ids(page))
    assert urgencies == sorted(urgencies, reverse=True) and len(set(urgencies)) > 1
    assert "temporary store" in page.text
    assert not list(tmp_path.iterdir())
    for link in re.findall(r'href="(/document[^"]+)', page.text):
        for url in (html.unescape(link), html.unescape(link).replace("/document", "/review")):
            shown = client.get(url)
            assert shown.status_code == 200
            assert not re.search(r"could not be (drawn|placed)|\sstyle=|<style|https?://", shown.text)


def test_filters_search_and_overdue(board):
    client = board(as_of="2026-09-16")
    assert ids(client.get("/?usecase=ptp_watch")) == ["PTP-201"]
    assert ids(client.get("/?q=opt-102")) == ["OPT-102"]
    assert ids(client.get("/?show=overdue")) == ["SP-401/E1/2026-09-13"]
    assert "OPT-101" in ids(client.get("/?show=review"))
    assert "Nothing matches" in client.get("/?q=%25").text


def test_a_users_own_use_case_is_paged_exported_and_corrected(board, tmp_path):
    client = board(tickets(tmp_path, [(f"T/{n:03}&x", "=1+1") for n in range(120)]), usecase=Tickets)
    pages = [ids(client.get(f"/?page={number}")) for number in (1, 2, 3)]
    assert list(map(len, pages)) == [50, 50, 20] and len({id for page in pages for id in page}) == 120
    assert ids(client.get("/?page=99")) == pages[2] and ids(client.get("/?page=x")) == pages[0]
    rows = list(csv.DictReader(io.StringIO(client.get("/worklist.csv?q=t/11").content.decode("utf-8-sig"))))
    assert len(rows) == 10 and rows[0]["action"] == "'=1+1"
    assert "angry: no → yes" in label(client, "/document?usecase=tickets&id=T/119%26x", "angry").text
    assert ids(client.get("/"))[0] == "T/119&x"


def test_a_file_that_fails_is_listed_and_exported(board, tmp_path):
    (tmp_path / "letter.txt").write_text("Dear all, the office is shut on Friday.")
    client = board(tmp_path / "letter.txt", REGISTER)
    assert "letter.txt: unrecognised" in client.get("/").text
    assert "letter.txt: unrecognised" in client.get("/worklist.csv").text


def test_markup_in_an_id_a_note_or_a_query_stays_text(board, tmp_path):
    client = board(tickets(tmp_path, [(MARKUP, MARKUP)]), usecase=Tickets)
    document = client.get("/document", params={"usecase": "tickets", "id": MARKUP})
    for page in (client.get("/", params={"q": MARKUP}), document, client.get("/review")):
        assert MARKUP in text(page.text) and "<img" not in page.text


@pytest.mark.parametrize(
    ("note", "marked"),
    [
        ("They want a purchase\n              order first.", "They want a purchase order first."),
        ("Pat Sample says to ring +1 202 555 0142.", "withheld says to ring withheld ."),
        ("Write to pat.sample@example.com\n              about it (again).", "Write to withheld about it (again)."),
        ("It\u2019s \u201cin the post\u201d \u2014 they say", "It\u2019s \u201cin the post\u201d \u2014 they say"),
    ],
)
def test_a_passage_is_marked_across_lines_and_masks_and_no_contact_is_shown(board, tmp_path, note, marked):
    page = board(promise(tmp_path, note)).get(PROMISE)
    assert marks(page) == [marked]
    assert "Cash Position" in page.text and "could not be placed" not in page.text
    assert not re.search(r"555 0142|example\.com|Pat Sample", page.text)


def test_equal_notes_are_each_marked_under_their_own_id(board, tmp_path):
    head, _, _ = sample("credit_refund", "AR-301.md").read_text().partition("### N01")
    notes = [("N01", 20, "Release CR-01."), ("N02", 2, "Release CR-01."), ("N03", 3, "Ask Okonkwo, then hold CR-01.")]
    body = "".join(
        f"### {id}\nrecorded: 2026-09-{day:02}T10:00Z\nby: B. Okonkwo\nnote: {s}\n\n" for id, day, s in notes
    )
    (tmp_path / "account.md").write_text(head + body)
    page = board(tmp_path / "account.md").get("/document?usecase=credit_refund&id=AR-301")
    assert marks(page) == ["Release CR-01.", "Ask Okonkwo, then hold CR-01."]
    assert page.text.index("<mark") > page.text.index("### N02")


def test_a_stored_path_is_never_opened(board, tmp_path):
    store([register(tmp_path)], model="none", state="desk.db")
    page = board(state="desk.db").get(OPTION)
    assert marks(page) == [BOUNCED] and "Initial Option Period" not in page.text
    assert "temporary" not in page.text


def test_a_file_that_has_changed_is_not_passed_off_as_the_run(board, tmp_path):
    client = board(promise(tmp_path, "No answer."))
    promise(tmp_path, "Written after the board opened.")
    page = client.get(PROMISE)
    assert marks(page) == ["No answer."] and "Written after" not in page.text


def test_a_correction_is_stored_and_moves_the_verdict(board, tmp_path):
    client = board(register(tmp_path), state="desk.db")
    assert "status: lapsed → live" in label(client, OPTION, "paid").text
    assert "Nothing is waiting" in client.get("/review").text
    with kitcore.History("desk.db") as history:
        assert [(item.label, item.text) for item in history.corrections()] == [("paid", BOUNCED)]


def test_a_bad_label_or_a_stale_page_stores_nothing(board):
    client = board(REGISTER, state="desk.db")
    assert label(client, OPTION, "banana").status_code == 409
    assert "nothing was stored" in client.post(OPTION, data={"reading": "0" * 16, "label": "paid"}).text
    assert client.get(OPTION.removesuffix("1")).status_code == 404
    with kitcore.History("desk.db") as history:
        assert not history.corrections()


def test_the_model_is_asked_only_by_the_button_and_the_page_says_what_it_saw(board, tmp_path):
    client = board(promise(tmp_path, "Pat contests the invoice."), model=(model := Says("DISPUTE_OPEN")))
    assert "No passage is on record as sent" in client.get(PROMISE).text and not model.seen
    page = text(client.post(PROMISE, data={"again": "1"}).text)
    assert model.seen == ["[withheld] contests the invoice."]
    assert "withheld contests the invoice. to test-model" in page and "No passage is on record as sent" not in page
    assert "to test-model" in label(client, PROMISE, "AWAITING_PO").text


def test_opening_the_board_keeps_a_models_stored_readings(board):
    store([REGISTER], model=Says("paid"), state="desk.db")
    page = board(REGISTER, state="desk.db", model="embedded").get(OPTION)
    assert "to test-model" in page.text and "Initial Option Period" in page.text
    assert "No model is set" in page.text


def test_a_key_is_never_shown(board, tmp_path):
    path = promise(tmp_path, "No answer.")
    store([path], model=Says(None, error="The key sk-not-real was refused."), state="desk.db")
    page = board(state="desk.db", model="openai/never-called", api_key="sk-not-real").get(PROMISE)
    assert "was refused" in page.text and "sk-not-real" not in page.text


def test_a_reading_that_fails_says_so(board, tmp_path):
    page = board(promise(tmp_path, "Hm."), model=Says(None, error="timed out")).post(PROMISE, data={"again": "1"})
    assert page.status_code == 409 and "The reading failed: timed out" in page.text


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "example.com"},
        {"host": "localhost.example.com"},
        {"origin": "http://example.com"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:9000"},
    ],
)
def test_a_foreign_host_or_origin_is_refused(board, headers):
    client = board(REGISTER)
    assert client.get("/", headers=headers).status_code == 403
    client.headers.update({"origin": "http://127.0.0.1:8000"})
    reading = re.search(r'"reading" value="(\w+)', client.get(OPTION).text)[1]
    assert client.post(OPTION, data={"reading": reading, "label": "paid"}, headers=headers).status_code == 403
    page = client.get(OPTION)
    assert "Corrections" not in page.text and "default-src 'none'" in page.headers["content-security-policy"]


@pytest.mark.parametrize("option", ["state", "trace", "results"])
def test_a_path_that_is_not_there_is_an_error_and_is_not_made(board, tmp_path, option):
    with pytest.raises(kitcore.KitError, match="nowhere"):
        board(**{option: "nowhere"})
    assert not list(tmp_path.iterdir())


def test_a_busy_port_and_a_missing_extra_say_what_to_do(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(kitcore.ConfigError, match="--port"):
        serve(port=taken.getsockname()[1])
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    with pytest.raises(kitcore.ConfigError, match=r"pip install '\.\[board\]'"):
        serve(port=0)
