"""Gathers a register's fields from tables: extensions in numbered columns, in rows of their own, or in a table."""

import re

from kitcore.layout import Date, Fields, Group, Value

from .columns import TRIGGER

_HAPPENED = re.compile(r"occurred|\n(?:\d|y(?:es)?$|true$)", re.IGNORECASE)
_OTHER_UNIT = re.compile(r"(?<![a-z])(?:year|yr|week|day)s?(?![a-z])", re.IGNORECASE)
_ONGOING = re.compile(r"|ongoing|continuing|to date|present|open|onwards?", re.IGNORECASE)
_NO_EVENT = re.compile(r"-*|n/?a|none|not[ _]applicable", re.IGNORECASE)
_SPACED_REFERENCE = re.compile(r"^([A-Z]{1,6}) (\d+)$")
_NAMES_AN_ACT = re.compile(r"pa[yi]|fee|notice", re.IGNORECASE)
_OF_AN_EXTENSION = ("months", "perfected_by", "exercised", "payment", "notice", "remark")
_EMPTY = re.compile(r"-*|0|n/?a|no|none(?: recorded)?|false|not \w+", re.IGNORECASE)


def read(group: Group) -> Fields:
    fields = group.own()
    _add_units(fields, "initial_term_months", "extension_months_each")
    grants = {entry.text("date"): entry.part(text=_date(entry, "date")) for entry in group.parts("grant")}
    fields.parts = {"grant_dates": list(grants.values()), "extensions": _extensions(group, fields)}
    _add_suspensions(group, fields)
    _complete_clock(fields)
    return fields


def _date(entry: Fields, name: str) -> Value:
    """A cell of eight digits is a date, though in a sentence it would be a reference."""
    cell = entry.first(name)
    if len(cell.text) == 8 and cell.text.isdecimal():
        entry.put(name, str(entry.value(Date, cell.text, name)))
    return entry.first(name)


def _add_units(fields: Fields, *names: str) -> None:
    """A bare number counts months, unless its column names another unit."""
    for name in names:
        text, _, label = fields.first(name)
        unit = _OTHER_UNIT.search(label) if text else None
        if unit and "month" not in label.casefold() and re.fullmatch(r"[1-9]\d{0,2}(?:\.\d+)?|0\.\d*[1-9]", text):
            fields.put(name, f"{text} {unit[0]}")


def _complete_clock(fields: Fields) -> None:
    """With no basis and no event, the clock runs from the grant. An event with a blank date has not occurred."""
    if not fields.all("clock_basis"):
        has_event = any(not _NO_EVENT.fullmatch(fields.text(name)) for name in TRIGGER)
        fields.put("clock_basis", "triggering_event" if has_event else "grant_date")
    is_blank = (fields.all("trigger_date") or fields.all("trigger_status")) == [""]
    happened = _HAPPENED.search(f"{fields.text('triggering_event')}\n{fields.text('trigger_status')}")
    if is_blank and not happened and "trigger" in fields.text("clock_basis").casefold():
        fields.put("trigger_status", "not_occurred")


def _add_suspensions(group: Group, fields: Fields) -> None:
    """A start with a column for its end is a pair of dates. Any other cell says it in words."""
    worded = {fields.text("suspension"): fields.first("suspension")}
    paired = {}
    for entry in group.parts("suspension"):
        if entry.all("end") and not _EMPTY.fullmatch(entry.text("start")):
            entry.title = "Suspension"
            if _ONGOING.fullmatch(entry.text("end")):
                entry.settled["end"] = None
            paired[entry.text("start"), entry.text("end")] = entry
        else:
            worded[entry.text("start")] = entry.first("start")
    fields.labels["suspension"] = [value for text, value in worded.items() if not _EMPTY.fullmatch(text)]
    fields.parts["suspensions"] = list(paired.values())


def _extensions(group: Group, fields: Fields) -> list[Fields]:
    found: dict[int, Fields] = {}
    for entry in group.parts("extension"):
        said = (values[0].text for name, values in entry.labels.items() if name not in ("number", "remark"))
        if all(map(_EMPTY.fullmatch, said)):
            continue
        _add_units(entry, "terms", "months")
        # The bare column "Extension" holds a number in a table of extensions, and the terms elsewhere.
        has_months = entry.all("months") or fields.text("extension_months_each")
        if has_months and not entry.all("number") and entry.text("terms").isdecimal():
            entry.put("number", entry.first("terms"))
        elif not entry.all("months"):
            entry.put("months", entry.first("terms"))
        number = re.search(r"\d{1,3}", entry.text("number"))
        place = int(number[0]) if number else len(found) + 1
        entry.title = f"Extension {place}"
        _complete_terms(entry, fields.first("extension_months_each"))
        _join_acts(entry)
        first = found.setdefault(place, entry)
        if first is not entry and any(first.text(name) != entry.text(name) for name in _OF_AN_EXTENSION):
            raise entry.error("is listed twice, and the two differ")
    return [found[place] for place in sorted(found)]


def _said(entry: Fields, name: str) -> str:
    text = entry.text(name)
    return "" if _EMPTY.fullmatch(text) else text


def _complete_terms(entry: Fields, months_each: Value) -> None:
    if not _said(entry, "months"):
        entry.put("months", months_each)
    if not entry.text("months"):
        raise entry.error("months: has no value")
    if entry.text("perfected_by").casefold() in ("both", "either"):
        entry.settled["perfected_by"] = entry.text("perfected_by").casefold()
    # Where the terms are silent, an extension with columns for only one kind of act is perfected by that act.
    acts = {name.partition(" ")[0] for name in entry.labels}.intersection(("payment", "notice"))
    if len(acts) == 1 and not entry.all("perfected_by") and not _NAMES_AN_ACT.search(entry.text("months")):
        entry.put("perfected_by", acts.pop())
    entry.put("exercised", entry.first("recorded"))
    if re.match(r"\d|[xy]$", _said(entry, "recorded"), re.IGNORECASE):  # a date or a tick
        entry.put("exercised", "yes")


def _join_acts(entry: Fields) -> None:
    """The record holds each act as one line, which is also what a reader is shown of it."""
    for name in ("payment_date", "notice_date"):
        _date(entry, name)
    ref, paid = _said(entry, "payment_ref"), _said(entry, "payment_date")
    ref = _SPACED_REFERENCE.sub(r"\1-\2", ref)
    if ref or paid:
        _lead(entry, "payment", f"ref {ref} paid {paid}" if ref else f"fee paid {paid}", "payment_ref", "payment_date")
    party, served = _said(entry, "notice_to"), _said(entry, "notice_date")
    if party or served:
        _lead(
            entry, "notice", f"served on {party} {served}" if party else f"dated {served}", "notice_to", "notice_date"
        )
    # Beside a blank date, the party may only be the one who is to be served.
    entry.settled["undated_notice"] = bool(party and not served and entry.all("notice_date"))
    if not _said(entry, "evidence"):
        return
    terms = f"{entry.text('months')} {entry.text('perfected_by')}".casefold()
    for act, word in (("payment", "pay"), ("notice", "notice")):
        if not entry.text(act) and (word in terms or "perfected_by" in entry.settled):
            entry.put(act, entry.first("evidence"))


def _lead(entry: Fields, act: str, text: str, *columns: str) -> None:
    cell = next(entry.first(name) for name in columns if _said(entry, name))
    entry.put(act, cell._replace(text="; ".join(filter(None, (text.strip(), _said(entry, act))))))
