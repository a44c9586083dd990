"""A flag that format 1 kept inside a record means what the parser's doubt means today."""

import pytest

import kitcore
from kitcore.rulebooks import rulebooks
from kitcore.store._old_flags import without_flags
from kitcore.types import Origin
from tests.support.desk import account, extension, meter, promise, register

PAID = extension("payment", "PAY-3301 paid 2025-12-01")
LOOSE = "\n## Later\n\nStop CR-01.\n"
CLOSE = ["unclear_close", "The close is on the snapshot's day but has no time, so the window may be open."]


@pytest.mark.parametrize(
    ("name", "text", "flags"),
    [
        ("ptp_watch", promise(log="  2026-05-30  Renegotiation with their director"), {"log_unclear": True}),
        ("option_clock", register(Tolling="2025-05-02 to 2025-09-27"), {"unread": ["Tolling"]}),
        ("option_clock", register(f"{PAID}\nstatus: reversed"), {"contested": True}),
        (
            "option_clock",
            register(PAID.replace("by payment", "by payment; notice in writing")),
            {"terms_unclear": True},
        ),
        ("credit_refund", account("Hold CR-01.") + LOOSE, {"unread": True}),
        ("credit_refund", account("Hold CR-01.", credits=[("CR-01", "9.00", "closed")]) + LOOSE, {"unread": True}),
        ("interval_gap", meter(close="2026-02-11"), {"remarks": [CLOSE]}),
        ("interval_gap", meter(close="2026-02-11", expected="not on file"), {"remarks": [CLOSE]}),
    ],
)
def test_a_flag_becomes_the_doubt_that_parsing_gives(name, text, flags):
    usecase = kitcore.load_usecase(name)
    [record] = usecase.parse(kitcore.formats.Loader().load(text, "a"), rulebooks([usecase], None)[name])
    origin, stored = Origin.of(record), record.model_dump(mode="json")
    (stored["extensions"][0] if stored.get("extensions") else stored).update(flags)
    assert origin.doubts or origin.warnings
    figures, doubts, warnings = without_flags(name, stored)
    assert (figures, warnings) == (record.model_dump(mode="json"), origin.warnings)
    # A flag did not keep the words that a parser's reason now quotes.
    parsed = [(doubt.field, doubt.code, doubt.otherwise) for doubt in origin.doubts]
    assert [(doubt.field, doubt.code, doubt.otherwise) for doubt in doubts] == parsed


@pytest.mark.parametrize(("credited", "codes"), [("0", ["unread_note"]), ("100", [])])
def test_a_note_that_was_left_out_matters_while_money_is_owed(credited, codes):
    figures = {"promised_amount": "100", "credited": credited, "renegotiated": False}
    kept, doubts, _ = without_flags("ptp_watch", figures | {"note_date_unclear": True})
    assert (kept, [doubt.code for doubt in doubts]) == (figures, codes)


def test_another_use_cases_record_is_left_alone():
    assert without_flags("tickets", {"unread": True}) == ({"unread": True}, [], [])
