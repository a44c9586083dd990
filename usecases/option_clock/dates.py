"""The closed forms of the dates that start and stop the clock: the grant, the triggering event and suspensions."""

import re
from datetime import date
from typing import NamedTuple

from kitcore.layout import ITEM, Fields, Value, find_dates, read_value, words_in
from kitcore.types import DocumentError

from . import terms

_DATE = "\ue000"  # stands in for each date while the words round it are looked at
_BRACKETS = re.compile(r"\([^()]*\)")
_LINE_END = re.compile(r"[\n;](?![^()]{0,120}+\))")
# A line that ends in a small word is wrapped, and goes on.
_WRAP = re.compile(r"(:|\b(?:on|of|the|an?|and|to|by))\s+")
_PHRASE_END = re.compile(r"[\n,;()]|\s-+\s")
_OCCURRED = re.compile(
    r"(?:status: )?(?:y|yes|true|1|(?:occurred|happened|met|satisfied|completed?|done)"
    rf"(?::? yes|:?(?: on)?:? {_DATE})?)"
)
_PENDING = re.compile(
    r"(?:status: |occurred: )?(?:(?:has )?not(?: yet)?(?: occurred| met| satisfied)?"
    rf"|(?:still )?pending|awaited|outstanding|expected|open|unmet|tb[acd]|n|no|false|0)(?: as (?:of|at) {_DATE})?"
)
_RUNS_ON = re.compile(r"\b(?:occurred|happened|met|satisfied|completed?|done)(?: on)? (?!as )\w", re.IGNORECASE)
_EXPECTED = re.compile(rf"(?:expected|due)(?: on| by)? {_DATE}")
_ONGOING = re.compile(r"\b(?:ongoing|continuing|to date|present|open|onwards?)\b", re.IGNORECASE)
# What a suspension may have beside its dates and the words of its cause.
_ASIDE = re.compile(
    rf"notified(?: on)? {_DATE}|\b\d+ days\b|covid-19|(?:labou?r|industrial|trade) dispute", re.IGNORECASE
)


class _Phrase(NamedTuple):
    words: str
    dates: list[date]


def _without_dates(fields: Fields, name: str, text: str) -> _Phrase:
    words, dates, position = "", [], 0
    with read_value(name):
        for day, (start, end) in find_dates(text, fields.spelling):
            if isinstance(day, ValueError):
                raise day
            words += text[position:start].replace(_DATE, "") + _DATE
            dates.append(day)
            position = end
    return _Phrase(words + text[position:].replace(_DATE, ""), dates)


def _cut(whole: _Phrase, at: re.Pattern[str]) -> list[_Phrase]:
    dates = iter(whole.dates)
    pieces = filter(None, (piece.strip(" \t.") for piece in at.split(whole.words)))
    return [_Phrase(piece, [next(dates) for _ in range(piece.count(_DATE))]) for piece in pieces]


def _lines(fields: Fields, name: str, text: str) -> list[_Phrase]:
    return _cut(_without_dates(fields, name, text), _LINE_END)


def _shown(phrase: _Phrase) -> str:
    words = phrase.words
    for day in phrase.dates:
        words = words.replace(_DATE, str(day), 1)
    return words


def settle_grants(fields: Fields) -> None:
    """Each line is a date with its source."""
    name = "Option Granted (option_granted_date)"
    grants, unclear = [], []
    for value in [part.first(ITEM) for part in fields.parts.get("grant_dates", ())]:
        for line in _lines(fields, name, value.text):
            if _DATE in _BRACKETS.sub("", line.words):
                grants.append(fields.part(text=value))
                grants[-1].settled[ITEM] = line.dates[0]
            elif re.search(r"\d{4}", line.words):
                raise DocumentError(f"{name}: {line.words[:60]!r} is not a date")
            if len(set(line.dates)) > 1 or not fields.spelling.knows(line.words, terms.SOURCES):
                unclear.append(line)
    fields.parts["grant_dates"] = grants
    days = {grant.settled[ITEM] for grant in grants}
    # Two dates that disagree leave the clock unstarted, whatever their sources are.
    if len(days) == 1 and fields.settled["clock_basis"] == "grant_date":
        for line in unclear:
            others = {"grant_dates": sorted(map(str, {*days, *line.dates}))} if set(line.dates) - days else None
            fields.doubt("unread_remark", "Option Granted", _shown(line), others)


def settle_trigger(fields: Fields) -> None:
    """The event's name, and then `occurred: DATE` or `not occurred`. A table may have a column for each."""
    name = "Triggering Event (trigger_date)"
    event = "" if terms.says_none(fields.text("triggering_event")) else "\n".join(fields.all("triggering_event"))
    cells = [fields.text("trigger_status"), fields.text("trigger_date")]
    cells = [cell for cell in cells if _PENDING.fullmatch(cell.casefold()) or not terms.says_none(cell)]
    said: dict[str, list[_Phrase]] = {"occurred": [], "pending": [], "date": [], "": []}
    for text in (event, *cells):
        unwrapped = _WRAP.sub(r"\1 ", text.replace("_", " "))
        for index, phrase in enumerate(_cut(_without_dates(fields, name, unwrapped), _PHRASE_END)):
            kind = _kind(phrase, is_cell=text is not event)
            # With no colon after "occurred", what comes before may be the start of a sentence that denies it.
            is_its_name = text is event and index == 0 and not phrase.dates and not _RUNS_ON.search(unwrapped)
            if kind or not is_its_name:
                said[kind].append(phrase)
    if said["occurred"] and said["pending"]:
        raise DocumentError(f"{name}: says both that the event occurred and that it has not")
    # Beside "pending", a date is only the one that is expected.
    days = set() if said["pending"] else {day for each in said["occurred"] + said["date"] for day in each.dates}
    if len(days) > 1:
        raise DocumentError(f"{name}: holds more than one date")

    matters = fields.settled["clock_basis"] == "triggering_event"
    has_occurred = bool(days or said["occurred"])
    status = "not_occurred" if said["pending"] or (matters and (event or cells)) else "not_applicable"
    fields.settled["trigger_status"] = "occurred" if has_occurred else status
    fields.settled["trigger_date"] = min(days, default=None)
    for each in ("trigger_status", "trigger_date"):
        if not fields.text(each):
            fields.put(each, fields.first("triggering_event"))

    left = [each for each in said[""] if not _is_harmless(fields, each, has_occurred)]
    if matters and (left or (event and not has_occurred and not said["pending"])):
        otherwise = _turned_trigger(has_occurred, [day for each in left for day in each.dates])
        fields.doubt("unclear_trigger", "Triggering Event", ", ".join(map(_shown, left)) or event, otherwise)


def _kind(phrase: _Phrase, is_cell: bool) -> str:
    words = " ".join(phrase.words.casefold().split())
    if _OCCURRED.fullmatch(words):
        return "occurred"
    if _PENDING.fullmatch(words):
        return "pending"
    return "date" if words == f"date: {_DATE}" or (is_cell and re.fullmatch(rf"{_DATE}[ t\d:.z]*", words)) else ""


def _is_harmless(fields: Fields, phrase: _Phrase, has_occurred: bool) -> bool:
    is_a_source = has_occurred and phrase.words != _DATE and fields.spelling.knows(phrase.words, terms.SOURCES)
    # The basis may name the event too.
    is_its_name = not phrase.dates and fields.spelling.knows(phrase.words, words_in(fields.text("clock_basis")))
    return is_a_source or is_its_name or bool(_EXPECTED.fullmatch(phrase.words.casefold()))


def _turned_trigger(has_occurred: bool, dates: list[date]) -> dict[str, str | None] | None:
    if has_occurred:
        return {"trigger_status": "not_occurred", "trigger_date": None}
    return {"trigger_status": "occurred", "trigger_date": str(dates[0])} if len(set(dates)) == 1 else None


def settle_suspensions(fields: Fields) -> None:
    """Those in words join those that come as a start and an end."""
    worded = [each for value in fields.quoted("suspension") for each in _suspensions(fields, value)]
    fields.parts["suspensions"] = worded + fields.parts.get("suspensions", [])
    for index, suspension in enumerate(fields.parts["suspensions"]):
        cause = suspension.text("cause")
        rest = _ASIDE.sub("", _without_dates(fields, "Suspension", cause).words)
        if rest.count(_DATE) > suspension.settled.get("dates", 0) or not fields.spelling.knows(rest, terms.CAUSES):
            otherwise = {f"suspensions.{index}.stands": False}
            fields.doubt("unclear_suspension", f"Suspension {index + 1}", cause, otherwise)


def _suspensions(fields: Fields, value: Value) -> list[Fields]:
    """One a line. Any other line goes on with the one above."""
    found: list[Fields] = []
    for line in [] if terms.says_none(value.text) else _lines(fields, "Suspension", value.text):
        own_dates = _ASIDE.sub("", line.words).count(_DATE)
        is_ongoing = own_dates == 1 and bool(_ONGOING.search(line.words))
        if own_dates > 1 or is_ongoing:
            suspension = fields.part(start=value, end=value, cause=_shown(line))
            suspension.title = "Suspension"
            end = None if is_ongoing else line.dates[1]
            suspension.settled = {"start": line.dates[0], "end": end, "dates": 1 if is_ongoing else 2}
            found.append(suspension)
        elif found:
            found[-1].put("cause", f"{found[-1].text('cause')} {_shown(line)}")
        elif line.dates or not fields.spelling.knows(line.words, terms.CAUSES):
            raise DocumentError(f"Suspension: {fields.mask(_shown(line))[:60]!r} is not 'START to END'")
    if not found and not terms.says_none(value.text):
        raise DocumentError("Suspension: has no dates")
    return found
