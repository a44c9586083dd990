"""`extract=True`, against a server that plays the model's part. These test the checks, not any model's skill."""

import json
from datetime import date
from decimal import Decimal

import pytest

import kitcore
from tests.support.copier import Copier
from tests.support.desk import CONTACT, codes, register
from tests.support.recorder import first_labels, recording, schema_of

LETTER = f"""Dear Sirs,

On 12 March 2025 Larchmont Press Limited granted us an option on "Café Winter" for eighteen months
from that day. We may add 6 months by paying a further fee, and did so: our transfer WT-80412
cleared on 3 August 2026.

Contact
-------
{CONTACT}
"""
EXTENSION = {
    "months": "6 months",
    "perfected_by": "payment",
    "payment": "our transfer WT-80412 cleared on 3 August 2026",
}
COPY = {
    "property_title": "Café Winter",
    "rights_holder": "Larchmont Press Limited",
    "grant_dates": ["12 March 2025"],
    "clock_basis": "grant_date",
    "initial_term_months": "eighteen months",
    "extensions": [EXTENSION],
    "register_status": "N/A",
}


async def extracted(text=LETTER, kind="option_clock", copy=COPY, as_of="2026-10-01", **options):
    def answer(schema):
        fields = schema["properties"]
        return {"kind": kind} if "kind" in fields else copy if "id" in fields else first_labels(schema)

    with recording(answer) as (server, requests):
        return await kitcore.read(text, **{"extract": True} | options, as_of=as_of, **server), requests


@pytest.mark.parametrize(("usecase", "calls"), [(None, 3), ("option_clock", 2)])
async def test_the_model_copies_and_the_rules_count(usecase, calls):
    result, requests = await extracted(usecase=usecase)
    assert (result.status, result.usecase, result.usage.calls) == ("ok", "option_clock", calls)
    assert (result.answer.expiry_date, result.answer.escalate_now) == (date(2027, 3, 12), None)
    assert codes(result) == {"extracted", "withheld"}
    assert "Larchmont" in json.dumps(requests) and "Placeholder" not in json.dumps(requests)
    asked = schema_of(requests[-2])["properties"]
    assert "initial_term_months" in asked and not {"extensions_perfected", "unread", "expiry_date"} & asked.keys()


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"grant_dates": ["2 March 2025"]}, "grant_dates.0"),
        ({"initial_term_months": "24 months"}, "initial_term_months"),
        ({"initial_term_months": 12}, "initial_term_months"),
        ({"rights_holder": "Larch"}, "rights_holder"),
        ({"register_status": "live"}, "register_status"),
        ({"extensions": [EXTENSION | {"payment": "WT-80412 paid 2026-08-03"}]}, "extensions.0.payment"),
    ],
)
async def test_a_value_that_is_not_on_the_page_means_review(change, field):
    result, _ = await extracted(copy=COPY | change)
    assert (result.status, [doubt.field for doubt in result.review]) == ("review", [f"record.{field}"])
    assert result.answer.expiry_date is not None


async def test_the_same_date_in_another_spelling_is_on_the_page():
    result, _ = await extracted(copy=COPY | {"grant_dates": ["2025-03-12"]})
    assert result.status == "ok"


async def test_a_model_cannot_settle_an_ambiguous_date():
    text = LETTER.replace("12 March 2025", "12/03/2025")
    copied, _ = await extracted(text, copy=COPY | {"grant_dates": ["12/03/2025"]})
    guessed, _ = await extracted(text, copy=COPY | {"grant_dates": ["2025-12-03"]})
    told, _ = await extracted(text, copy=COPY | {"grant_dates": ["12/03/2025"]}, rulebook={"date_order": "dmy"})
    assert "date_order" in copied.error and guessed.status == "review"
    assert (told.status, told.answer.clock_start) == ("ok", date(2025, 3, 12))


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"copy": COPY | {"initial_term_months": None}}, "Initial Option Period (initial_term_months): is missing"),
        ({"copy": COPY | {"grant_dates": ["30 February 2025"]}}, "not a possible date"),
        ({"copy": COPY | {"id": "[withheld]"}}, "id: holds a contact value"),
        ({"as_of": None}, "give it with as_of"),
        ({"kind": "other"}, "unrecognised"),
    ],
)
async def test_what_cannot_be_had_is_a_clear_failure(options, says):
    result, _ = await extracted(**options)
    assert result.status == "failed" and says in result.error


async def test_no_page_is_sent_unasked_or_where_a_parser_knows_the_layout():
    unasked, requests = await extracted(extract=False)
    assert (unasked.status, requests) == ("failed", [])
    known, requests = await extracted(register())
    assert (known.status, requests) == ("ok", [])


@pytest.mark.parametrize(("credited", "status"), [("$1,200.00", "ok"), ("1200", "ok"), ("200.00", "review")])
async def test_a_monitor_and_its_amounts(credited, status):
    text = "Today, 1 June 2026: under PTP-7 they were to pay $8,000.00 by 28 May 2026, and $1,200.00 has come."
    copy = {"id": "PTP-7", "run_at": "1 June 2026", "promised_amount": "$8,000.00", "promised_by": "28 May 2026"}
    result, _ = await extracted(text, "ptp_watch", copy | {"credited": credited, "dispute_flag": False})
    assert (result.status, result.answer.band, result.run_at.date()) == (status, "BROKEN", date(2026, 6, 1))
    assert result.record.promised_amount == Decimal(8000)


async def test_a_long_letter_is_read_in_parts_and_a_doubted_copy_goes_to_the_next_reader():
    def copy(text):
        return COPY if "Larchmont" in text else {}

    invents = Copier(lambda text: copy(text) | {"rights_holder": "Birchmont"}, "cheap", window=2000)
    model = [invents, Copier(copy, "strong", window=2000), "embedded"]
    letter = "We write about an option.\n\n" * 120 + LETTER
    result = await kitcore.read(letter, extract=True, usecase="option_clock", as_of="2026-10-01", model=model)
    quote = result.evidence["rights_holder"]
    assert (result.reader, result.record.initial_term_months) == ("strong", 18)
    assert letter[quote.start : quote.end] == "Larchmont Press Limited"
