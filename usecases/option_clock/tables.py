"""Reads rights registers from tables: extensions in numbered columns, in rows of their own, or in a second table."""

import re
from collections.abc import Mapping

from kitcore.layout import Fields, Group, Part, Tables
from kitcore.types import DocumentError

from . import parser
from .schema import Extension, Register

TABLES = Tables(
    Register,
    names={
        "id": "(register|option|agreement|deal|contract)(id|no|ref)?, ~id, ~ref",
        "property_title": "work, project, (work|book|project) title",
        "rights_holder": "(rights holder|grantor|owner) name, rights owner, licensor, holder, ~author",
        "grantee": "optionee, licensee, grantee name",
        "register_as_of": "(register)? as (date)+, (report|snapshot|run|extract) date",
        "clock_basis": "basis, clock, clock (type|starts|runs from)",
        "triggering_event": "trigger, trigger event",
        "trigger_status": "(triggering)? event status, trigger(ing)? (event)? (occurred|happened|met), occurred",
        "trigger_date": "trigger(ing)? (event)? (occurred)? date, event date, trigger(ing)? (event)? occurred",
        "initial_term_months": "initial (option)? (term|period)? (in)? months, "
        "(initial)? option (term|period)(months)?, ~term, ~term months",
        "extension_months_each": "",
        "register_status": "(recorded|stated|option|current) status, ~status",
        "clerk_note": "~note, ~notes, ~comments?",
        "suspension": "suspensions, force majeure",
    },
    parts={
        "grant": Part(
            "grants?",
            repeats=True,
            date="(other|alt|alternate|alternative|disputed|conflicting)? (option)? grant(ed)? dates? (alt|other)?, "
            "(option)? granted, date (granted|grant), option date",
        ),
        "extension": Part(
            "ext|extensions?|renewals?",
            terms="",
            months="months, ~term months, ~length (months)?, ~terms?, ~period (months)?, ~duration (months)?",
            perfected_by="perfected by, perfection (method)?, ~method, ~type, ~by, ~requires, ~basis",
            recorded="recorded (as)?, exercised (date)?, exercise date, ~status, ~taken",
            payment="payment (line|details?|record|evidence|notes?|text)?",
            payment_ref="(payment|pay|fee) (ref|id|no)",
            payment_date="(payment|paid) date, date paid",
            notice="notice (line|details?|record|evidence|notes?|text)?",
            notice_to="(notice)? served (date|upon|to), notice (to|party|recipient)",
            notice_date="notice date, date served",
            evidence="evidence",
            number="~no, ~seq(uence)?",
            remark="~notes?, ~comments?, ~fee, ~amount",
        ),
        "suspension": Part(
            "suspensions?|suspended|force majeure",
            start="~start (date)?, ~from",
            end="~end (date)?, ~to, ~until",
            cause="~reason",
        ),
    },
    when=("register_as_of",),
    needs=("id", "rights_holder", "register_as_of", "initial_term_months"),
    marks=("rights_holder", "grant_date", "clock_basis", "initial_term_months", "grantee", "extension_perfected_by"),
)
_BEARS_ON_COUNT = re.compile(r"\bext|renew|suspen|majeure|\bfm\b|toll(?:ing|ed)|payment|notice|trigger", re.IGNORECASE)
_HAPPENED = re.compile(r"occurred|\n(?:\d|y(?:es)?$|true$)", re.IGNORECASE)
_OTHER_UNIT = re.compile(r"(?<![a-z])(?:year|yr|week|day)s?(?![a-z])", re.IGNORECASE)
_COUNTED = re.compile(r"extensions[\W_]*(?:recorded|perfected|taken|count|available|allowed)", re.IGNORECASE)
_EMPTY = re.compile(r"-*|0|n/?a|no|none(?: recorded)?|false|not \w+", re.IGNORECASE)


def register(group: Group) -> Register:
    for row in group.rows:
        row.cells = [*map(_with_unit, row.plan.labels, row.cells)]
    values = group.values()
    fields = group.fields(values)
    extensions: dict[object, tuple[int, Extension]] = {}
    for entry in group.each("extension"):
        if not all(_EMPTY.fullmatch(text) for name, text in entry.items() if name not in ("number", "remark")):
            # The bare column "Extension" holds a number in a table of extensions, and the terms elsewhere.
            if "number" not in entry and entry.get("terms", "").isdecimal():
                entry["number"] = entry.pop("terms")
            elif "months" not in entry and "terms" in entry:
                entry["months"] = entry["terms"]
            number = re.search(r"\d{1,3}", entry.get("number", ""))
            place = int(number[0]) if number else len(extensions) + 1
            found = place, _extension(fields, f"Extension {place}", entry, values.get("extension_months_each", ""))
            if extensions.setdefault(place, found) != found:
                raise DocumentError(f"Extension {place}: is listed twice, and the two differ")
    grants = dict.fromkeys(entry["date"] for entry in group.each("grant"))
    suspensions = [values.get("suspension", ""), *map(_span, group.each("suspension"))]
    values |= {
        "option_granted_date": "\n".join(grants),
        "suspension": "\n".join(filter(None, dict.fromkeys(suspensions))),
    }
    if "clock_basis" not in values and not values.keys() & {"triggering_event", "trigger_status", "trigger_date"}:
        values["clock_basis"] = "grant_date"
    said = f"{values.get('triggering_event', '')}\n{values.get('trigger_status', '')}"
    if values.get("trigger_status") == "" and "trigger_date" not in values:
        values["trigger_date"] = ""
    if values.get("trigger_date") == "" and "trigger" in values.get("clock_basis", "").casefold():
        values["trigger_date"] = "" if _HAPPENED.search(said) else "not occurred"
    # A count of extensions is no evidence of them, but without any it shows that something is left out.
    unread = {
        label: None
        for row in group.rows
        for label, text in row.others()
        if (_BEARS_ON_COUNT.search(label) or _OTHER_UNIT.fullmatch(text))
        and not _EMPTY.fullmatch(text)
        and not (extensions and _COUNTED.match(label))
    }
    ordered = [extension for _, extension in sorted(extensions.values(), key=lambda each: each[0])]
    return parser.build(group.fields(values), group.doc, ordered, list(unread))


def _with_unit(label: str, text: str) -> str:
    """A bare number counts months, unless its column names another unit."""
    unit = re.fullmatch(r"[1-9]\d{0,2}(?:\.\d+)?|0\.\d*[1-9]", text) and _OTHER_UNIT.search(label)
    return f"{text} {unit[0]}" if unit and "month" not in label.casefold() else text


def _span(entry: Mapping[str, str]) -> str:
    start = entry.get("start", "")
    return f"{start} to {entry.get('end') or 'ongoing'}" if "end" in entry and not _EMPTY.fullmatch(start) else start


def _extension(fields: Fields, title: str, entry: Mapping[str, str], months_each: str) -> Extension:
    said = {name: text for name, text in entry.items() if not _EMPTY.fullmatch(text)}.get
    months, method = said("months") or months_each, said("perfected_by", "")
    if not months:
        raise DocumentError(f"{title}, months: has no value")
    terms = f"{months} months" if re.fullmatch(r"[\d.]+", months) else months
    method = {"both": "payment and notice", "either": "payment or notice"}.get(method.casefold(), method)
    payment, notice = entry.get("payment", ""), entry.get("notice", "")
    if said("payment_ref") or said("payment_date"):
        paid = f"{said('payment_ref', 'fee')} paid {said('payment_date', '')}".strip()
        payment = "; ".join(filter(None, (f"ref {paid}" if said("payment_ref") else paid, said("payment"))))
    party, day = said("notice_to", ""), said("notice_date", "")
    if party or day:
        served = f"served on {party} {day}".strip() if party else f"dated {day}"
        notice = "; ".join(filter(None, (served, said("notice"))))
    if evidence := said("evidence"):
        payment = payment or evidence * ("pay" in f"{terms} {method}".casefold())
        notice = notice or evidence * ("notice" in f"{terms} {method}".casefold())
    recorded = said("recorded", "")
    recorded = "exercised" if re.match(r"\d|[xy]$", recorded, re.IGNORECASE) else recorded
    found = parser.extension(fields, title, f"{terms}, {method}", recorded, payment, notice, said("remark", ""))
    # Beside a blank date, the party may only be the one who is to be served.
    undated = party and not day and "notice_date" in entry and found.turns_on("notice")
    return found.model_copy(update={"contested": True}) if undated else found
