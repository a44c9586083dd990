"""Code finds each value on the page, by its value and as a whole token."""

from datetime import date, datetime, time
from decimal import Decimal
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, BeforeValidator, Field, create_model

import kitcore
from tests.support.copier import Copier, doubts


async def one(kind, page, copied, **options):
    schema = create_model("One", value=(kind, ...))
    return await kitcore.read(page, schema=schema, model=Copier({"value": copied}), **options)


@pytest.mark.parametrize(
    ("kind", "page", "copied", "value", "quoted"),
    [
        (Decimal, "Total RM 1,040.50", "RM 1,040.50", Decimal("1040.50"), "1,040.50"),
        (Decimal, "Total RM1040.50", 1040.5, Decimal("1040.5"), "1040.50"),
        (Decimal, "Summe 1.040,50 €", "1040.50", Decimal("1040.50"), "1.040,50"),
        (Decimal, "Total 1 040,50 EUR", "1 040,50 EUR", Decimal("1040.50"), "1 040,50"),
        (Decimal, "Total 1 040.50", "1040.5", Decimal("1040.50"), "1 040.50"),
        (Decimal, "Total CHF 1'040.50", "1040.5", Decimal("1040.50"), "1'040.50"),
        (Decimal, "Total Rs 1,23,456.00", "123456", Decimal(123456), "1,23,456.00"),
        (Decimal, "A fee of $1,250 is due", "1,250", Decimal(1250), "1,250"),
        (Decimal, "Net 1,250 and tax 12.50", "1,250", Decimal(1250), "1,250"),
        (Decimal, "Netto 1.250 und 12,50", "1.250", Decimal(1250), "1.250"),
        (Decimal, "Credit (1,200.00)", "(1,200.00)", Decimal(-1200), "(1,200.00)"),
        (Decimal, "Credit -$40.00 today", "-40", Decimal(-40), "-$40.00"),
        (Decimal, "Rounding 0.02- here", "0.02-", Decimal("-0.02"), "0.02-"),
        (Decimal, "Five hundred dollars ($500.00)", "$500.00", Decimal(500), "500.00"),
        (Decimal, "a price of $1.5 million", "1500000", Decimal(1500000), "1.5 million"),
        (Decimal, "Total due - 20.00", "20.00", Decimal(20), "20.00"),
        (Decimal, "Change .50 today", "0.50", Decimal("0.5"), ".50"),
        (float, "Interest at 7.5% a year", "7.5%", 7.5, "7.5"),
        (float, "Interest at 7.5% a year", 0.075, 0.075, "7.5"),
        (int, "within thirty (30) days", "thirty (30)", 30, "30"),
        (int, "within one hundred and eighty days", 180, 180, "one hundred and eighty"),
        (int, "Boxes 1,250 in all", "1,250", 1250, "1,250"),
        (int, "Invoice INV-0042 of May", 42, 42, "0042"),
        (date, "Dated 9th March 2026.", "9th March", date(2026, 3, 9), "9th March 2026"),
        (date, "Dated 2 February 2026, due 9th March.", "9th March", date(2026, 3, 9), "9th March"),
        (date, "Dated 2 February 2026, due March 9.", "2026-03-09", date(2026, 3, 9), "March 9"),
        (date, "this 1st day of January,\n1996, by", "January 1, 1996", date(1996, 1, 1), "1st day of January,\n1996"),
        (date, "Berlin, den 9. März 2026", "2026-03-09", date(2026, 3, 9), "9. März 2026"),
        (date, "発行日2026年3月9日です", "2026-03-09", date(2026, 3, 9), "2026年3月9日"),
        (date, "DATE: 25 DEC 18 8:13", "25 DEC 18", date(2018, 12, 25), "25 DEC 18"),
        (date, "Sent 03/04/2026, due 25/04/2026", "03/04/2026", date(2026, 4, 3), "03/04/2026"),
        (date, "Sent 03/04/2026, due 04/25/2026", "03/04/2026", date(2026, 3, 4), "03/04/2026"),
        (
            datetime,
            "At 9 March 2026 2:30 pm we",
            "2026-03-09T14:30:00",
            datetime(2026, 3, 9, 14, 30),
            "9 March 2026 2:30 pm",
        ),
        (time, "Doors open at 7pm sharp", "19:00", time(19), "7pm"),
        (str, "From ACME\n  Tools  LTD today", "Acme Tools Ltd", "Acme Tools Ltd", "ACME\n  Tools  LTD"),
        (str, "Zoe\u0308\u2019s of\ufb01ce, Straße 1", "Zoë's office", "Zoë's office", "Zoe\u0308\u2019s of\ufb01ce"),
        (str, "At 7 Specimen Road\nSampleford", "7 Specimen Road, Sampleford", None, "7 Specimen Road\nSampleford"),
        (str, "請求元は見本商事です", "見本商事", None, "見本商事"),
        (str, "TOTAL RM9.00", "9.00", None, "9.00"),
    ],
)
async def test_a_value_is_found_in_any_spelling(kind, page, copied, value, quoted):
    result = await one(kind, page, copied)
    quote = result.evidence["value"]
    assert (result.status, result.answer.value) == ("ok", copied if value is None else value)
    assert page[quote.start : quote.end] == quote.text == quoted


@pytest.mark.parametrize(
    ("kind", "page", "copied"),
    [
        *(
            (Decimal, page, "20.00")
            for page in (
                "Total 420.00",
                "Total 20.005",
                "Total 1,020.00",
                "Total 1 020,00",
                "Dated 20 March 2026",
                "Dated March 20, 2026",
                "Dated 2026-03-20",
                "Dated 20.03.2026",
                "Due 20 March",
                "At 10:20 today",
                "Ring +44 20 7946 0958",
                "Tel: 555 20 1234",
                "Ring 555-20-1234",
                "Order INV-20 today",
                "Room 020 today",
                "Refund -20.00",
                "Refund (20.00)",
                "A sum of 20 million",
            )
        ),
        (Decimal, "Total 20.00", "-20.00"),
        (int, "within twenty-four months", 20),
        (date, "Dated 19 March 2026", "9 March 2026"),
        (date, "Dated 9 March 2025", "2026-03-09"),
        (date, "Sent 03/04/2026, due 25/04/2026", "2026-03-04"),
        (date, "Due on 9th March", "9th March"),
        (datetime, "At 9 March 2026 2:30 pm", "2026-03-09T02:30:00"),
        (str, "From Larchmont Press", "Larch"),
        (str, "Invoice INV-12", "INV-1"),
        (str, "Invoice INV-1/2", "INV-1"),
        (str, "Total 19.00", "9.00"),
        (str, "Nothing here", ""),
    ],
)
async def test_a_value_that_the_page_does_not_bear_out_is_kept_and_doubted(kind, page, copied):
    result = await one(kind, page, copied)
    assert (doubts(result), result.evidence) == ([("value", "not_on_page")], {})
    assert result.answer.value is not None


@pytest.mark.parametrize(
    ("kind", "page", "copied", "setting", "value"),
    [
        (date, "Due 03/04/2026", "03/04/2026", {"date_order": "mdy"}, date(2026, 3, 4)),
        (date, "Due 03/04/2026", "2026-04-03", {"date_order": "dmy"}, date(2026, 4, 3)),
        (date, "Due 23-03-18", "23-03-18", {"date_order": "dmy"}, date(2018, 3, 23)),
        (Decimal, "Total 1.234", "1.234", {"decimal_mark": ","}, Decimal(1234)),
        (Decimal, "Total 1,234", 1234, {"decimal_mark": "."}, Decimal(1234)),
        (Decimal, "Clause 2.10: total 1.234", "1.234", {"decimal_mark": "."}, Decimal("1.234")),
    ],
)
async def test_only_the_page_or_the_rulebook_settles_what_is_ambiguous(kind, page, copied, setting, value):
    assert doubts(await one(kind, page, copied)) == [("value", "conflict")]
    told = await one(kind, page, copied, rulebook=setting)
    assert (told.status, told.answer.value) == ("ok", value)


async def test_a_date_with_no_year_near_the_turn_of_one_is_ambiguous():
    assert doubts(await one(date, "Dated 20 December 2025, due 9th March.", "9th March")) == [("value", "conflict")]


class Line(BaseModel):
    item: str
    amount: Decimal


class Invoice(BaseModel):
    vendor: str = Field(alias="vendorName")
    kind: Literal["invoice", "credit note"]
    paid: bool
    due: date | None
    lines: list[Line]
    total: Decimal
    currency: str = "EUR"
    gist: Annotated[str, kitcore.Inferred]


PAGE = "Acme Ltd\nSubtotal 10.00\nBolts 5.00\nNuts 5.00\nTotal 10.00\n"
LINES = [{"item": "Nuts", "amount": "5.00"}, {"item": "Bolts", "amount": "5.00"}]
COPY = {"vendorName": "Acme Ltd", "kind": "invoice", "paid": False, "due": "N/A", "lines": LINES, "total": "10"}
COPY |= {"gist": "Hardware"}


async def test_each_value_is_quoted_in_its_own_row_and_closed_values_need_no_quote():
    result = await kitcore.read(PAGE, schema=Invoice, model=Copier(COPY))
    assert (result.status, result.reader, result.answer.due) == ("ok", "copier", None)
    rows = {path: PAGE.count("\n", 0, quote.start) for path, quote in result.evidence.items()}
    assert rows == {
        "vendor": 0,
        "lines.0.item": 3,
        "lines.0.amount": 3,
        "lines.1.item": 2,
        "lines.1.amount": 2,
        "total": 4,
    }
    assert "x-" not in str(Invoice.model_json_schema())


async def test_an_item_that_is_given_more_often_than_the_page_has_it_is_doubted():
    copier = Copier(COPY | {"lines": [LINES[0], LINES[0]]})
    doubled = await kitcore.read("Acme Ltd\nNuts 5.00\nTotal 10", schema=Invoice, model=copier)
    honest = await kitcore.read("Acme Ltd\nNuts 5.00\nNuts 5.00\nTotal 10", schema=Invoice, model=copier)
    assert (doubts(doubled), honest.status) == (
        [("lines.1.item", "not_on_page"), ("lines.1.amount", "not_on_page")],
        "ok",
    )


class Cash(BaseModel):
    by: Literal["cash"]
    amount: Decimal


class Cheque(BaseModel):
    by: Literal["cheque"]
    amount: str


class Clause(BaseModel):
    title: str
    parts: list["Clause"] = []


@pytest.mark.parametrize(
    ("kind", "good", "bad", "path"),
    [
        (Cheque | Cash, {"by": "cash", "amount": "£7"}, {"by": "cash", "amount": "£8"}, "value.amount"),
        (dict[str, Decimal], {"tax": "£7"}, {"tax": "£8"}, "value.tax"),
        (tuple[str, int], ["Fee", "7"], ["Fee", 8], "value.1"),
        (int | str, "Fee", "Tax", "value"),
        (
            Clause,
            {"title": "Fee", "parts": [{"title": "7"}]},
            {"title": "Fee", "parts": [{"title": "8"}]},
            "value.parts.0.title",
        ),
        (dict, {"a": [7]}, {"a": [8]}, "value.a.0"),
    ],
)
async def test_values_are_checked_at_any_depth(kind, good, bad, path):
    assert (await one(kind, "Fee of £7.00 or 7", good)).status == "ok"
    assert doubts(await one(kind, "Fee of £7.00 or 7", bad)) == [(path, "not_on_page")]


async def test_text_that_was_not_read_surely_counts_only_under_a_value():
    text = "Acme 5.00 thank you"

    async def status(start, end):
        unsure = kitcore.Doubt(
            code="uncertain_text", reason="Blurred.", quote=kitcore.Quote(text[start:end], start, end)
        )
        return doubts(await one(Decimal, kitcore.Document(text, doubts=[unsure]), "5.00"))

    assert (await status(5, 6), await status(10, 15)) == ([("value", "uncertain_text")], [])


async def test_a_contact_detail_is_read_only_when_it_may_be_sent():
    page = "Total 5.00\n\nContact\n-------\nName: Pat Sample\nE-mail: pat@example.com\n"
    schema = create_model("Who", email=(str, ...))
    copier = Copier(lambda text: {"email": "pat@example.com" if "pat@" in text else "[withheld]"})
    kept = await kitcore.read(page, schema=schema, model=copier)
    sent = await kitcore.read(page, schema=schema, model=copier, send_contacts=True)
    assert "send_contacts" in kept.review[0].reason
    assert (sent.status, sent.answer.email, sent.warnings) == ("ok", "pat@example.com", [])


@pytest.mark.parametrize(
    ("kind", "page", "copied", "value"),
    [
        (Decimal, "Discount -Rs. 45.00", "-Rs. 45.00", Decimal(-45)),
        (Decimal, "Rabatt 45,00 €-", "45,00 €-", Decimal(-45)),
        (Decimal, "Price 2.5M USD", "2.5M USD", Decimal(2500000)),
        (Decimal, "Fee Rs.1,500/- only", "Rs.1,500/-", Decimal(1500)),
        (Decimal, "Pay a deposit ($500.00) today.", "$500.00", Decimal(500)),
        (Decimal, "Rent March 1,200.00", "1,200.00", Decimal(1200)),
        (int, "Boxes 1,000", "1,000", 1000),
        (int, "Account 01234567", 1234567, 1234567),
        (int, f"Serial {'7' * 32}", "7" * 32, int("7" * 32)),
        (int | float, "Rate 4.50", "4.50", 4.5),
        (date, "Statement of 31 March 2026\n05 Mar 1900.00", "05 Mar", date(2026, 3, 5)),
        (datetime, "Le 9 mars 2026 à 14h30", "9 mars 2026 à 14h30", datetime(2026, 3, 9, 14, 30)),
        (date | datetime, "9 March 2026 2.30pm", "9 March 2026 2.30pm", datetime(2026, 3, 9, 14, 30)),
        (
            datetime,
            "9 March 2026 14:30 EST",
            "9 March 2026 14:30 EST",
            datetime.fromisoformat("2026-03-09T14:30-05:00"),
        ),
        (tuple[date, date], "On 9 March 2026", ["2026-03-09"] * 2, (date(2026, 3, 9),) * 2),
        (str, "Total RM45.00", "RM", "RM"),
    ],
)
async def test_signs_scales_and_times_are_kept(kind, page, copied, value):
    result = await one(kind, page, copied)
    assert (result.status, result.answer.value) == ("ok", value)


@pytest.mark.parametrize(
    ("kind", "page", "copied"),
    [
        *((Decimal, f"Sum {text}", text) for text in ("1,5 Mio. €", "85k", "Rs. 5 lakh", "5万円", "- 5,00 €")),
        (Decimal, "Sum one and a half million dollars", "one and a half million dollars"),
        (Decimal, "Open 9.00 to 17.30\nMiete 1.500 €", "1.500 €"),
        (Decimal, "No one may sign", "1.00"),
        (Decimal, "Total 1 420 €", "420"),
        (date, "Date 03/04/2026, sort code 11-15-47", "03/04/2026"),
        (date, "Statement of 31 March 2026\n05 Mar 76 Gas Station", "05 Mar"),
        (datetime, "9 March 2026 at noon", "9 March 2026 at noon"),
        (datetime, "9 March 2026 14:30", "2026-03-09T14:30-08:00"),
        (str, "A non-refundable fee", "refundable"),
        (Annotated[date, kitcore.Inferred], "Soon", "04/05/2026"),
        (list[Line], "Bolts 5.00\nNuts 7.00", [{"item": "Bolts", "amount": 7}, {"item": "Nuts", "amount": 5}]),
        (list[Line], "Bolts 4.50\nTotal 4.50", [{"item": "Bolts", "amount": "4.50"}] * 2),
        (dict[str, Decimal], "Misc. fee 1,250", {"Misc. fee": "1,250"}),
    ],
)
async def test_what_code_cannot_account_for_is_a_doubt(kind, page, copied):
    assert (await one(kind, page, copied)).status == "review"


async def test_a_users_own_parser_is_given_the_text_that_it_expects_and_is_held_to_the_page():
    german = Annotated[Decimal, BeforeValidator(lambda text: text.strip(" €").replace(".", "").replace(",", "."))]
    slashed = Annotated[date, BeforeValidator(lambda text: str(datetime.strptime(text, "%d/%m/%Y").date()))]
    assert (await one(german, "Summe 1.234,56 €", "1.234,56 €")).answer.value == Decimal("1234.56")
    assert (await one(slashed, "Due 25/03/2026", "25/03/2026")).answer.value == date(2026, 3, 25)
    assert doubts(await one(german, "Total 1,234.56", "1,234.56")) == [("value", "not_on_page")]
