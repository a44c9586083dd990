"""A page, a table and a model's copy of one record give one answer, and each says where its values stand."""

import re
from typing import Annotated

import pytest

import kitcore
from kitcore.layout import Date, Label
from tests.support.desk import DOCUMENTS, LABELS, Told, account, extension, meter, promise, read, register
from tests.support.tables import as_csv


class Copier(Told):
    def __init__(self, copy, labels):
        super().__init__(labels)
        self.copy = copy

    async def fill(self, schema, text):
        return self.copy


def letter(copy):
    """Prose that has each value of the copy, and no label."""
    if isinstance(copy, dict | list):
        return " and ".join(map(letter, copy.values() if isinstance(copy, dict) else copy))
    return str(copy)


PROMISE = {"id": "PTP-7", "run_at": "2026-06-08 07:00 UTC", "promised_amount": "26,000.00", "promised_by": "2026-05-28"}
PROMISE |= {"credited": "0.00", "dispute_flag": False}
PROMISE_HEAD = ["Arrangement", "Run date", "Promised amount", "Promised by", "Credited", "Note date", "Note"]


def promised(day):
    page = promise(2, f"  {day}  They contest it.", amount="26,000.00").replace(" (run 2)", "")
    table = as_csv([PROMISE_HEAD, [*list(PROMISE.values())[:5], day, "They contest it."]])
    return "ptp_watch", page, table, PROMISE | {"notes": [{"on": day, "text": "They contest it."}]}


PAID = "PAY-3301 paid 2025-12-01"
OPTION = (
    "option_clock",
    register(extension("payment", PAID), Suspension="2025-05-02 to 2025-05-12", status="In force"),
    "Register,Rights holder,As of,Grant date,Initial term,Ext 1 months,Ext 1 perfected by,Ext 1 payment,"
    "Suspension start,Suspension end,Register status\n"
    f"OPT-7,Larchmont Press Limited,2026-01-05,2025-03-10,12,6,payment,{PAID},2025-05-02,2025-05-12,In force\n",
    {
        "id": "OPT-7",
        "rights_holder": "Larchmont Press Limited",
        "register_as_of": "2026-01-05",
        "grant_dates": ["10 March 2025"],
        "clock_basis": "grant_date",
        "initial_term_months": "12 months",
        "extensions": [{"months": "6 months", "perfected_by": "payment", "payment": PAID}],
        "suspensions": [{"start": "2025-05-02", "end": "2025-05-12"}],
        "register_status": "In force",
    },
)
ACCOUNT = (
    "credit_refund",
    account("Let CR-01 go.", credits=[("CR-01", "900.00", "open"), ("CR-02", "50.00", "closed")]),
    "Account,Refund run,Credit,Amount,Status\nAR-550172,2026-04-20T12:00Z,CR-01,900.00,open\n"
    "AR-550172,2026-04-20T12:00Z,CR-02,50.00,closed\n\n"
    "Account,Note id,Recorded,Note\nAR-550172,N01,2026-04-01T09:30Z,Let CR-01 go.\n",
    {
        "id": "AR-550172",
        "run_at": "2026-04-20T12:00Z",
        "credits": [{"ref": "CR-01", "amount": "900.00"}, {"ref": "CR-02", "amount": "50.00", "open": False}],
        "notes": [{"id": "N01", "recorded": "2026-04-01T09:30Z", "text": "Let CR-01 go."}],
    },
)
DAY = {"service_point": "SP-7", "channel": "E1", "flow_date": "2026-02-10", "run_at": "2026-02-11 06:00"}
DAY |= {"expected": "48", "close": "2026-02-13 12:00", "lag_hours": "4 hours", "flags": "AMM".ljust(48, "A")}
METER = ("interval_gap", meter(1, "AMM"), as_csv([list(DAY), list(DAY.values())]), DAY)


@pytest.mark.parametrize(
    ("case", "field", "expected", "path"),
    [
        (promised("2026-06-07"), "escalation", "COLLECTOR_CALL", "notes.0.text"),
        (promised("2026-05-20"), "escalation", "ACCOUNT_MANAGER", "promised_amount"),
        (OPTION, "days_left", 258, "extensions.0.payment"),
        (ACCOUNT, "lines", {"CR-01"}, "credits.1.amount"),
        (METER, "missing_intervals", 2, "close"),
    ],
    ids=["this run's note", "an old note", "option", "account", "meter-day"],
)
async def test_one_answer(case, field, expected, path):
    name, page, table, copy = case
    labels, prose = {"contest": "DISPUTE_OPEN", "go.": "release"}, f"We write about {letter(copy)}"
    parsed, tabled = await read(page, labels), await read(table, labels)
    copied = await kitcore.read(prose, usecase=name, extract=True, model=Copier(copy, labels))
    assert [(each.status, each.error) for each in (parsed, tabled, copied)] == [("ok", None)] * 3
    assert parsed.answer == tabled.answer == copied.answer and copied.reader == "Copier"
    value = getattr(parsed.answer, field)
    assert (set(value) if isinstance(value, dict) else value) == expected
    for text, quote in ((page, parsed.evidence[path]), (prose, copied.evidence[path])):
        assert text[quote.start : quote.end] == quote.text and quote.text.startswith(
            tabled.evidence[path].text.rstrip(".")
        )
    assert re.fullmatch(r"row \d, .+", tabled.evidence[path].place)


@pytest.mark.parametrize("name", DOCUMENTS)
async def test_quotes_are_the_pages_own_text_whatever_its_typography(name):
    clean = await read(DOCUMENTS[name], LABELS)
    text = (
        DOCUMENTS[name].replace("'", "\u2019").replace("fi", "\ufb01").replace(": ", ":\u200b ").replace("\n", "\r\n")
    )
    result = await read(text, LABELS)
    assert result.evidence.keys() == clean.evidence.keys() and len(clean.evidence) > 6
    for path, quote in result.evidence.items():
        assert text[quote.start : quote.end] == quote.text
        assert kitcore.types.plain(quote.text).split() == clean.evidence[path].text.split()


async def test_equal_values_are_each_quoted_from_their_own_place():
    evidence = (await read(account("Same.", "Same."))).evidence
    order = ["credits.0.open", "credits.1.ref", "credits.1.open", "notes.0.text", "notes.1.id", "notes.1.text"]
    starts = [evidence[path].start for path in order]
    assert starts == sorted(set(starts))


async def test_evidence_holds_no_contact_value():
    result = await read(promise(1, "Ottilie Placeholder will ring back."))
    assert "Ottilie" not in result.model_dump_json() and result.evidence["notes.0.text"].text.endswith("ring back.")


class Ticket(kitcore.Record):
    id: Annotated[str, Label("Ticket")]
    opened: Date


class Tickets(kitcore.UseCase):
    name, record, answer = "tickets", Ticket, Ticket

    def ask(self, record):
        return ()

    def decide(self, record, labels, rulebook, carried):
        return kitcore.Decision(record)


@pytest.mark.parametrize(
    ("text", "quote"),
    [
        ("Ticket: T-1\nOpened: 4 May 2026\n", kitcore.Quote("4 May 2026", 20, 30)),
        ("Ticket,Opened\nT-1,2026-05-04\n", kitcore.Quote("2026-05-04", place="row 2, Opened")),
    ],
)
async def test_a_use_case_of_ones_own_has_evidence_with_no_code(text, quote):
    assert (await read(text, usecase=Tickets)).evidence["opened"] == quote
