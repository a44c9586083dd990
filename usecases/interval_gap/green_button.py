"""Reads Green Button XML (ESPI) into a table of intervals, which is then read as any other."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta, timezone
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, fromstring

from kitcore.layout import Fields
from kitcore.types import Document, DocumentError, Header, Table

from . import tables
from .builder import Build
from .schema import MeterDay, Rules

_HEADER = ("Service point", "Channel", "Interval start", "Interval end", "Value", "Flag")
_DIRECTIONS = {"1": "delivered", "4": "net", "19": "received"}
# ESPI's quality codes. Any other is left as it is, and so gives a doubt.
_QUALITIES = {"0": "A", "14": "A", "17": "A", "18": "A", "19": "A", "7": "E", "8": "E", "9": "E", "10": "Q", "12": "M"}
_NO_RULE = 0xFFFFFFFF


class _Entry(NamedTuple):
    href: str
    related: list[str]
    resources: list[Element]


def recognises(doc: Document) -> bool:
    return doc.text.lstrip("\ufeff \r\n\t").startswith("<") and "naesb.org/espi" in doc.text[:20_000]


def parse(doc: Document, rules: Rules, build: Build) -> Iterator[MeterDay | DocumentError]:
    """The snapshot time is `as_of`, or else when the feed was made."""
    table, made = _as_table(doc)

    def with_issue(fields: Fields, rulebook: Rules) -> MeterDay:
        fields.settled["issued"] = made if doc.as_of else None
        return build(fields, rulebook)

    # What the rulebook says of other files' columns is not about these.
    plain = rules.model_copy(update={"columns": {}, "constants": {}, "skip_rows": {}})
    return tables.parse(replace(table, as_of=doc.as_of or made), plain, with_issue)


def _as_table(doc: Document) -> tuple[Document, datetime | None]:
    """The table, and when the feed was made."""
    # Entities can be declared only in a DOCTYPE, and the format has none.
    if "<!DOCTYPE" in doc.text:
        raise DocumentError("has a DOCTYPE, which Green Button XML never has; download it again")
    try:
        feed = fromstring(doc.text.lstrip("\ufeff \r\n\t"))
        rows = list(_rows(feed))
        updated = feed.findtext("{*}updated", "").strip()
        made = datetime.fromisoformat(updated) if updated else None
    except (ParseError, ValueError, OverflowError, OSError) as error:
        raise DocumentError(f"is not whole Green Button XML: {error}") from None
    if not rows:
        raise DocumentError("holds no readings of an hour or less; download the interval data")
    table = Table("", [(0, Header(_HEADER)), *enumerate(rows, 1)])
    return replace(doc, text="", tables=[table]), made


def _rows(feed: Element) -> Iterator[tuple[str, ...]]:
    entries: dict[str, list[_Entry]] = {}
    for element in feed.iterfind(".//{*}entry"):
        links = [(link.get("rel"), link.get("href", "")) for link in element.iterfind("{*}link")]
        resources = element.findall("{*}content/*")
        if resources:
            href = dict(links).get("self") or dict(links).get("up", "")
            entry = _Entry(href, [to for rel, to in links if rel == "related"], resources)
            entries.setdefault(resources[0].tag.rpartition("}")[2], []).append(entry)
    channels = _channels(entries)
    by_channel: dict[tuple[str, str], list[Element]] = {}
    for block in entries.get("IntervalBlock", ()):
        path = block.href.partition("/IntervalBlock")[0]
        owner = next((each.href for each in entries.get("MeterReading", ()) if _owns(each, block)), path)
        readings = [reading for each in block.resources for reading in each.iterfind("{*}IntervalReading")]
        by_channel.setdefault((_meter(owner), channels.get(owner, "")), []).extend(readings)
    for name, readings in by_channel.items():
        yield from ((*name, *cells) for cells in _intervals(readings, feed.find(".//{*}LocalTimeParameters")))


def _owns(reading: _Entry, block: _Entry) -> bool:
    return any(block.href.startswith(f"{href}/") or block.href == href for href in (reading.href, *reading.related))


def _meter(href: str) -> str:
    """A usage point's number is unique only under its customer's."""
    match = re.search(r"(?:([^/]+)/)?UsagePoint/([^/]+)", href)
    if not match:
        return "green-button"
    return f"{match[1]}-{match[2]}" if match[1] and match[1] != "resource" else match[2]


def _channels(entries: Mapping[str, Sequence[_Entry]]) -> dict[str, str]:
    """Each meter reading goes by its direction, and by its own number too where that does not set it apart."""
    directions = {
        each.href: each.resources[0].findtext("{*}flowDirection", "") for each in entries.get("ReadingType", ())
    }
    names = {}
    for reading in entries.get("MeterReading", ()):
        direction = next((directions[href] for href in reading.related if href in directions), "")
        names[reading.href] = _DIRECTIONS.get(direction.strip(), "")
    taken = [(_meter(href), name) for href, name in names.items()]
    for href, name in names.items():
        if taken.count((_meter(href), name)) > 1:
            names[href] = f"{name} {href.rpartition('/')[2]}".strip()
    return names


def _intervals(readings: Sequence[Element], local: Element | None) -> Iterator[tuple[str, ...]]:
    periods = [
        (_number(each, "timePeriod/{*}start"), _number(each, "timePeriod/{*}duration"), each) for each in readings
    ]
    periods = [period for period in periods if 0 < period[1] <= 3600]
    offset = _number(local, "tzOffset")
    # Some feeds give rules for summer time, but cut their days in standard time all year.
    first = min((start for start, _, _ in periods), default=0)
    keeps_standard_time = (first + offset) % 86400 == 0 and _summer(first + offset, local)
    for start, duration, reading in periods:
        shift = 0 if keeps_standard_time else _summer(start + offset, local)
        at = datetime.fromtimestamp(start, timezone(timedelta(seconds=offset + shift)))
        value = reading.findtext("{*}value", "").strip()
        codes = [(each.text or "").strip() for each in reading.iterfind("{*}ReadingQuality/{*}quality")]
        flags = [_QUALITIES.get(code, f"quality {code}") for code in codes]
        flag = max(flags, key=lambda each: (each not in "AE", each), default="A" if value else "")
        yield at.isoformat(), (at + timedelta(seconds=duration)).isoformat(), value, flag


def _number(element: Element | None, path: str, base: int = 10) -> int:
    return 0 if element is None else int(element.findtext("{*}" + path, "").strip() or "0", base)


def _summer(standard: int, local: Element | None) -> int:
    """The seconds that summer time adds at this standard time."""
    shift, rules = _number(local, "dstOffset"), [_number(local, name, 16) for name in ("dstStartRule", "dstEndRule")]
    if not shift or not all(0 < rule < _NO_RULE for rule in rules):
        return 0
    now = datetime.fromtimestamp(standard, UTC)
    start, end = _change(rules[0], now.year), _change(rules[1], now.year) - timedelta(seconds=shift)
    is_summer = start <= now < end if start < end else not end <= now < start
    return shift if is_summer else 0


def _change(rule: int, year: int) -> datetime:
    """From its highest bits down, a rule has the month, how to find the day, the day, the weekday and the time."""
    month, how, day, weekday = rule >> 28, rule >> 25 & 7, rule >> 20 & 31, rule >> 17 & 7
    if how < 2:  # on that day, or on the first such weekday from it
        earliest = date(year, month, day)
    elif how < 7:  # on the month's first to fifth such weekday
        earliest = date(year, month, 1) + timedelta(weeks=how - 2)
    else:  # on its last
        earliest = date(year + month // 12, month % 12 + 1, 1) - timedelta(weeks=1)
    wait = (weekday - earliest.isoweekday()) % 7 if how else 0
    time = timedelta(days=wait, hours=rule >> 12 & 31, seconds=rule & 4095)
    return datetime(earliest.year, earliest.month, earliest.day, tzinfo=UTC) + time
