"""Text as people save it gives the clean file's answer. What is ambiguous is refused."""

import re
import textwrap
import unicodedata
from datetime import date, datetime
from decimal import Decimal

import pytest

from tests.support.desk import DOCUMENTS, assert_as_clean, meter, promise, read, register, sections


def headed(form, order=1):
    return lambda text: "\n".join(form(title, body) for title, body in sections(text)[::order])


def wrapped(width, indent):
    def wrap(line):
        prose = len(line) > 75 and "|" not in line
        return textwrap.fill(line, width, subsequent_indent=indent, break_on_hyphens=False) if prose else line

    return lambda text: "\n".join(map(wrap, text.split("\n")))


def dates(form):
    """Dates inside a note are left as they are, since a note is passed on as written."""
    own = r"(?<!on )(?<!of )(\d{4}-\d\d-\d\d)T?"
    return lambda text: re.sub(own, lambda m: f"{date.fromisoformat(m[1]):{form}}" + " " * m[0].endswith("T"), text)


def amounts(group, point):
    return lambda text: re.sub(r"\d[\d,]*\.\d\d\b", lambda m: m[0].translate({44: group, 46: point}), text)


EDITS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no-break spaces": lambda text: text.replace(" ", "\u00a0"),
    "curly quotes": lambda text: re.sub(r'"(.*)"', "\u201c\\1\u201d", text).replace("'", "\u2019"),
    "en dashes": lambda text: re.sub(r"(?<=\w)-(?=\w)", "\u2013", text),
    "decomposed": lambda text: unicodedata.normalize("NFD", text),
    "trailing spaces": lambda text: text.replace("\n", " \t\n"),
    "indented": lambda text: textwrap.indent(text, "    "),
    "no blank lines": lambda text: re.sub(r"\n+", "\n", text),
    "double spaced": headed(lambda title, body: f"# {title}\n\n{body}\n".replace("\n", "\n\n")),
    "coloured": headed(lambda title, body: f"\x1b[1m{title}\x1b[0m\n-----\n{body}\n"),
    "upper case": headed(lambda title, body: f"{title.upper()}\n====\n{body}\n"),
    "lower case": headed(lambda title, body: f"{title.lower().replace('n0', 'N0')}\n---\n{body}\n"),
    "divided": headed(lambda title, body: f"# {title}\n{body}\n----------\n"),
    "markdown": headed(lambda title, body: f"## {title}\n\n{body}\n\n---\n"),
    "bold": headed(lambda title, body: f"**{title}**\n{body}\n"),
    "boxed": headed(lambda title, body: f"=========\n{title}\n=========\n{body}"),
    "colon": headed(lambda title, body: f"{title}:\n{body}\n"),
    "unmarked": headed(lambda title, body: f"{title}\n{body}"),
    "reordered": headed(lambda title, body: f"# {title}\n{body}\n", -1),
    "title": lambda text: "Example Ltd: weekly print-out\nPrinted 2026-06-02 by the night job\n\n" + text,
    "underlined title": lambda text: "Desk Copy\n=========\n\n" + text,
    "bold labels": lambda text: re.sub(r"(?m)^([A-Za-z][A-Za-z -]+?) ?: ", r"- **\1:** ", text),
    "tabbed labels": lambda text: re.sub(r"(?m)^([A-Z][A-Za-z -]+?) *: ", "\\1\t", text),
    "aligned table": lambda text: re.sub(r"(?m)^\|.*", lambda m: m[0].replace("|", "  ").strip(), text),
    **{f"wrapped at {width}": wrapped(width, "") for width in (36, 44, 48, 60, 72)},
    **{f"hanging at {width}": wrapped(width, " " * 8) for width in (36, 44, 48, 60, 72)},
    **{form: dates(form) for form in ("%d %B %Y", "%b %d, %Y", "%d-%b-%Y", "%Y/%m/%d", "%a %d %b %Y")},
    "decimal commas": amounts(".", ","),
    "spaced thousands": amounts("\u202f", ","),
    "ungrouped": amounts("", "."),
}


@pytest.mark.parametrize("name", DOCUMENTS)
@pytest.mark.parametrize("edit", EDITS)
async def test_another_way_of_typing_it(name, edit):
    await assert_as_clean(name, EDITS[edit](DOCUMENTS[name]))


@pytest.mark.parametrize("name", DOCUMENTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
async def test_another_encoding(tmp_path, name, encoding):
    (path := tmp_path / "saved.TXT").write_bytes(EDITS["curly quotes"](DOCUMENTS[name]).encode(encoding))
    await assert_as_clean(name, path)


@pytest.mark.parametrize("name", DOCUMENTS)
@pytest.mark.parametrize(("form", "order"), [("%d/%m/%Y", "dmy"), ("%m/%d/%y", "mdy")])
async def test_an_ambiguous_date_is_refused_until_the_rulebook_settles_it(name, form, order):
    text = dates(form)(DOCUMENTS[name])
    assert "set date_order" in (await read(text)).error
    await assert_as_clean(name, text, rulebook={"date_order": order})


async def test_an_ambiguous_amount_is_refused_until_the_rulebook_settles_it():
    text = promise(amount="26.500", credited="0")
    assert "set decimal_mark" in (await read(text)).error
    for mark, amount in ((",", 26500), (".", Decimal("26.5"))):
        assert (await read(text, rulebook={"decimal_mark": mark})).record.promised_amount == amount


@pytest.mark.parametrize(
    ("typed", "amount"),
    [("$8,000", 8000), ("usd 8000", 8000), ("8'000.00 CHF", 8000), ("8 000,00 €", 8000), ("8k", None), ("8 mil", None)],
)
async def test_amounts(typed, amount):
    result = await read(promise().replace("8,000.00 USD", typed).replace(" USD", ""))
    assert (result.record and result.record.promised_amount) == amount


@pytest.mark.parametrize(
    ("typed", "months"),
    [
        *((typed, 18) for typed in ("18", "18-month term", "eighteen (18) months", "1 year and 6 months")),
        *((typed, 18) for typed in ("18 months (1.5 years)", "1 year 6 months (18 months)")),
        ("twenty four months", 24),
        ("forty-eight months", 48),
        ("12 months / 1 year", 12),
        *(
            (typed, None)
            for typed in ("12 months or 2 years", "six (9) months", "12 months and 10 days", "a year and a half")
        ),
    ],
)
async def test_terms(typed, months):
    result = await read(register(term=typed))
    assert (result.record and result.record.initial_term_months) == months


@pytest.mark.parametrize(
    ("typed", "moment"),
    [
        *((f"13 Feb 2026{time}", "2026-02-13T20:00") for time in (", 8pm", " - 20:00", "\t20:00", " at 8:00 p.m.")),
        ("2026-02-13 20:00, local", "2026-02-13T20:00"),
        ("2026-02-13 24:00", "2026-02-14T00:00"),
        ("2026-02-13 (by 20:00)", None),
        ("2026-02-13 noon", None),
    ],
)
async def test_a_time_is_read_or_refused_but_never_dropped(typed, moment):
    result = await read(meter(close=typed))
    assert (result.record and result.record.close) == (moment and datetime.fromisoformat(moment))


@pytest.mark.parametrize(("zone", "offset"), [("+10:00", "+10:00"), ("EDT", "-04:00"), ("Europe/Vienna", "+02:00")])
async def test_a_time_keeps_its_zone(zone, offset):
    result = await read(promise().replace("UTC", zone))
    assert result.run_at.isoformat() == f"2026-06-01T07:00:00{offset}"


async def test_an_unclear_zone_is_refused():
    assert "timezone" in (await read(promise().replace("UTC", "IST"))).error
    assert "timezone" in (await read(meter(close="2026-02-13 12:00 UTC"))).error


@pytest.mark.parametrize("form", ["{}: {}", "| {} | {} |", "- **{}:** {}"])
async def test_a_register_of_labelled_lines(form):
    lines = [(title, *f"{body}\n".split("\n", 1)) for title, body in sections(DOCUMENTS["option_clock"])]
    await assert_as_clean("option_clock", "".join(form.format(*line[:2]) + "\n" + line[2] for line in lines))
