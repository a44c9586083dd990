"""Makes a register from its fields: the dates that start and stop the clock, and the terms of each extension."""

import re
from datetime import date

from kitcore.layout import Ambiguous, Fields, Months, Value, find_dates, key
from kitcore.types import Doubt

from . import acts, dates, terms
from .schema import Register, Rules

_EXERCISED = ("exercised", "taken", "yes", "true")
_NOT_EXERCISED = ("not exercised", "not yet exercised", "not taken", "false", "no", "none", "n a")


def build(fields: Fields, rulebook: Rules) -> Register:
    if fields.doc.as_of:
        fields.put("register_as_of", Value(fields.doc.as_of.date().isoformat()))
    for index, extension in enumerate(fields.parts.get("extensions", ())):
        _settle_extension(fields, extension, index)
    dates.settle_suspensions(fields)
    _settle_start(fields)
    title, note = fields.text("property_title"), " ".join(dict.fromkeys(fields.all("clerk_note"))).strip()
    in_quotes = re.match(r'"(.+)"', title)
    return fields.fill(
        Register,
        property_title=(in_quotes[1] if in_quotes else title.split(" -- ")[0]) or None,
        register_status=terms.status(fields.mask(fields.text("register_status"))),
        clerk_note=fields.mask(note) or None,
    )


def unread(title: str) -> Doubt:
    reason = f"The section {title!r} may bear on the count but was not understood."
    return Doubt(field="expiry_date", code="unread_section", reason=reason)


def _settle_start(fields: Fields) -> None:
    stated = fields.text("clock_basis")
    basis, is_clear = terms.basis(stated, fields.spelling)
    fields.settled["clock_basis"] = basis
    dates.settle_grants(fields)
    dates.settle_trigger(fields)
    has_two_starts = fields.parts["grant_dates"] and fields.settled["trigger_status"] != "not_applicable"
    if not is_clear or (has_two_starts and len(terms.bases_in(stated)) > 1):
        other = "triggering_event" if basis == "grant_date" else "grant_date"
        fields.doubt("unread_remark", "Clock Basis", stated, {"clock_basis": other} if has_two_starts else None)


def _settle_extension(register: Fields, extension: Fields, index: int) -> None:
    title, path = f"Extension {index + 1}", f"extensions.{index}"
    left_of_terms = _settle_terms(extension)
    lines = {act: _settle_act(register, extension, act) for act in ("payment", "notice")}
    recorded = extension.text("exercised")
    extension.settled["exercised"] = key(recorded).startswith(_EXERCISED)

    method = extension.settled["perfected_by"]
    unused = {"payment": "notice", "notice": "payment"}.get(method)
    if unused and unused in terms.acts_in(left_of_terms):
        # No reader is asked about the other act, so the rules can try it only where code reads it.
        is_read = lines[unused].regular is not None
        register.doubt("unclear_act", title, left_of_terms, {f"{path}.perfected_by": unused} if is_read else None)
        left_of_terms = ""
    remarks = [text for text in (recorded, extension.text("remark")) if not _is_plain(extension, text)]
    if extension.settled.get("undated_notice") and method != "payment":
        remarks.append("a party to be served, with no date")
    for remark in filter(None, (left_of_terms, *remarks)):
        if extension.settled["payment"] or extension.settled["notice"]:
            register.doubt("unclear_act", title, remark, {f"{path}.payment": None, f"{path}.notice": None})


def _settle_terms(extension: Fields) -> str:
    """Gives what is left over. `months` and `perfected_by` may be one and the same wording."""
    length, wording = extension.text("months"), extension.text("perfected_by")
    extension.settled["months"], rest = extension.split(Months, length, "months")
    if "perfected_by" in extension.settled:
        return "" if extension.spelling.knows(rest) else rest
    try:
        whole = rest if wording == length else f"{wording}, {rest}"
        extension.settled["perfected_by"], left = terms.method(whole, extension.spelling)
    except ValueError as error:
        raise extension.error(f"perfected_by: {error}") from None
    return left


def _settle_act(register: Fields, extension: Fields, act: str) -> acts.Line:
    """Code checks the line as it is written. The record keeps it masked, and with it any finding that a mask hides."""
    text = _with_plain_dates(extension, act)
    line = acts.payment(text) if act == "payment" else acts.notice(text, register.text("rights_holder"))
    masked = register.mask(text)
    extension.settled[act] = masked or None
    if masked != text:
        extension.settled[f"{act}_findings"] = line
    return line


def _is_plain(extension: Fields, remark: str) -> bool:
    """Whether it only says that the extension was exercised, or that it was not."""
    for _, (start, end) in reversed(list(find_dates(remark, extension.spelling))):
        remark = remark[:start] + remark[end:]
    return key(remark) in _NOT_EXERCISED or extension.spelling.knows(remark, terms.RECORDED)


def _with_plain_dates(extension: Fields, act: str) -> str:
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
    return "".join([*pieces, text[position:]])
