"""Makes a register from its fields: the dates that start and stop the clock, and the terms of each extension."""

import re
from datetime import date

from kitcore.layout import ITEM, Ambiguous, Fields, Months, Value, find_dates
from kitcore.types import Doubt

from . import acts, dates, terms
from .schema import Register, Rules

_EXERCISED = re.compile(r"\W*(?:exercised|taken|yes|true)\b", re.IGNORECASE)


def build(fields: Fields, rulebook: Rules) -> Register:
    if fields.doc.as_of:
        fields.put("register_as_of", Value(fields.doc.as_of.date().isoformat()))
    for index, extension in enumerate(fields.parts.get("extensions", ())):
        fields.doubts += _settle_extension(extension, index, fields.text("rights_holder"))
    _settle_suspensions(fields)
    _settle_start(fields)
    title = fields.text("property_title")
    in_quotes = re.match(r'"(.+)"', title)
    return fields.fill(
        Register,
        property_title=(in_quotes[1] if in_quotes else title.split(" -- ")[0]) or None,
        register_status=terms.status(fields.text("register_status")),
    )


def unread(title: str) -> Doubt:
    reason = f"The section {title!r} may bear on the count but was not understood."
    return Doubt(field="expiry_date", code="unread_section", reason=reason)


def _settle_start(fields: Fields) -> None:
    stated = [part.first(ITEM) for part in fields.parts.get("grant_dates", ())]
    days, has_rival = dates.grants(fields, "\n".join(value.text for value in stated))
    fields.parts["grant_dates"] = [_grant(fields, day, stated) for day in days]
    fields.settled["clock_basis"] = terms.basis(fields.text("clock_basis"))
    if has_rival and fields.settled["clock_basis"] == "grant_date":
        fields.doubts.append(unread("Option Granted"))
    fields.settled |= dates.trigger(fields)
    for name in ("trigger_status", "trigger_date"):
        if not fields.text(name):
            fields.put(name, fields.first("triggering_event"))


def _grant(fields: Fields, day: date, stated: list[Value]) -> Fields:
    holders = (value for value in stated if any(day == found for found, _ in find_dates(value.text, fields.spelling)))
    grant = fields.part(text=next(holders, Value()))
    grant.settled[ITEM] = day
    return grant


def _settle_suspensions(fields: Fields) -> None:
    """Those in words join those that come as a start and an end."""
    found = []
    for value in fields.quoted("suspension"):
        for line in dates.suspension_lines(fields, value.text):
            if terms.NOT_IN_FORCE.search(line):
                fields.doubts.append(unread("Suspension"))
            suspension = fields.part(start=value, end=value)
            suspension.title, suspension.settled = "Suspension", dates.suspension(fields, line)
            found.append(suspension)
    fields.parts["suspensions"] = found + fields.parts.get("suspensions", [])


def _settle_extension(extension: Fields, index: int, holder: str) -> list[Doubt]:
    """`months` and `perfected_by` may be one and the same wording."""
    title, path = f"Extension {index + 1}", f"extensions.{index}"
    stated = extension.settled.get("perfected_by")
    wording = ", ".join(dict.fromkeys((extension.text("months"), extension.text("perfected_by"))))
    try:
        method, mentions_both = (stated, False) if stated else terms.method(wording)
    except ValueError as error:
        raise extension.error(f"perfected_by: {error}") from None
    lines = {act: _with_plain_dates(extension, act) for act in ("payment", "notice")}
    extension.settled |= lines | {
        "months": extension.value(Months, extension.text("months"), "months"),
        "perfected_by": method,
        "exercised": bool(_EXERCISED.match(extension.text("exercised"))),
    }

    doubts = []
    if mentions_both:
        other = "notice" if method == "payment" else "payment"
        reason = f"{title}: Its terms mention a payment and a notice, and do not say whether it needs both."
        # No reader is asked about the other act, so the rules can try it only where code reads it.
        text = lines[other] or ""
        line = acts.notice(text, holder) if other == "notice" else acts.payment(text)
        otherwise = None if line.regular is None else {f"{path}.perfected_by": other}
        doubts.append(Doubt(code="unclear_act", reason=reason, otherwise=otherwise))
    undone = terms.UNDOES.search(f"{extension.text('exercised')}; {extension.text('remark')}")
    undated = extension.settled.get("undated_notice") and (mentions_both or method != "payment")
    if (undone or undated) and any(lines.values()):
        reason = f"{title}: What stands beside its act puts the act in doubt."
        neither = {f"{path}.payment": None, f"{path}.notice": None}
        doubts.append(Doubt(code="unclear_act", reason=reason, otherwise=neither))
    return doubts


def _with_plain_dates(extension: Fields, act: str) -> str | None:
    """The line, with dates that need the rulebook's `date_order` written out. An impossible date is refused."""
    text, pieces, position = extension.text(act), [], 0
    for value, (start, end) in find_dates(text, extension.spelling):
        if text[start - 1 : start] in ("-", "/"):
            continue  # part of a reference
        if isinstance(value, ValueError) and not isinstance(value, Ambiguous):
            raise extension.error(f"{act}: {value}")
        if isinstance(value, date) and extension.spelling.date_order:
            pieces += [text[position:start], str(value)]
            position = end
    return "".join([*pieces, text[position:]]) or None
