"""Format 1 kept a parser's doubts as flags inside the record. This gives what each of them means now."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from datetime import datetime, time, timedelta
from decimal import Decimal
from typing import Any

from ..types import Doubt, Notice

Data = dict[str, Any]
_UNCLEAR_COUNT = ("mixed_channels", "unclear_length", "placeholder_value", "unclear_copy")
_Meanings = Iterator[Doubt | Notice]


def without_flags(usecase: str, record: Data) -> tuple[Data, list[Doubt], list[Notice]]:
    """The record less its flags, and their doubts and warnings. The judge warns of each doubt itself."""
    if usecase not in _READERS:
        return record, [], []
    record = copy.deepcopy(record)
    found = list(_READERS[usecase](record))
    return record, [each for each in found if isinstance(each, Doubt)], [e for e in found if isinstance(e, Notice)]


def _promise(record: Data) -> _Meanings:
    if record.pop("log_unclear", False):
        reason = "The log speaks of a renegotiation, but not clearly of whether or when it was agreed."
        yield Doubt(code="unclear_log", reason=reason, otherwise={"renegotiated": True})
    passed_over = record.pop("note_date_unclear", False)
    if passed_over and Decimal(record["credited"]) < Decimal(record["promised_amount"]) and not record["renegotiated"]:
        reason = (
            'A note was left out for a date that may not be its own. Set columns.note_date to that column, or to "".'
        )
        yield Doubt(field="top_driver", code="unread_note", reason=reason)


def _register(record: Data) -> _Meanings:
    for index, extension in enumerate(record.get("extensions", ())):
        title, path = f"Extension {index + 1}", f"extensions.{index}"
        if extension.pop("terms_unclear", False):
            other = "notice" if extension["perfected_by"] == "payment" else "payment"
            reason = f"{title}: Its terms mention a payment and a notice, and do not say whether it needs both."
            yield Doubt(code="unclear_act", reason=reason, otherwise={f"{path}.perfected_by": other})
        if extension.pop("contested", False) and (extension["payment"] or extension["notice"]):
            reason = f"{title}: What stands beside its act puts the act in doubt."
            yield Doubt(code="unclear_act", reason=reason, otherwise={f"{path}.payment": None, f"{path}.notice": None})
    for title in record.pop("unread", ()):
        reason = f"The section {title!r} may bear on the count but was not understood."
        yield Doubt(field="expiry_date", code="unread_section", reason=reason)


def _account(record: Data) -> _Meanings:
    if record.pop("unread", False):
        reason = "Text among the notes names a credit, but belongs to no note and was not read."
        if any(credit["open"] for credit in record["credits"]):
            yield Doubt(field="lines", code="unread_text", reason=reason)
        else:
            yield Notice(code="unread_text", message=reason)


def _meter_day(record: Data) -> _Meanings:
    for code, message in record.pop("remarks", ()):
        if code in _UNCLEAR_COUNT or (code == "unread_row" and _has_a_gap(record)):
            yield Doubt(field="missing_intervals", code=code, reason=message)
        elif code == "unclear_close" and record["expected"]:
            yield Doubt(field="status", code=code, reason=message, otherwise=_close_at_days_end(record))
        else:
            yield Notice(code=code, message=message)


def _close_at_days_end(day: Data) -> Data | None:
    close = datetime.fromisoformat(day["close"])
    has_no_time = close.time() == time.min and day["run_at"][:10] == day["close"][:10]
    return {"close": (close + timedelta(1)).isoformat()} if has_no_time else None


def _has_a_gap(day: Data) -> bool:
    if day["expected"] is None or day["close"] is None:
        return False
    flags: str = day["flags"]
    return bool(max(day["expected"], len(flags) - flags.count("-")) > flags.count("A") + flags.count("E"))


_READERS: dict[str, Callable[[Data], _Meanings]] = {
    "ptp_watch": _promise,
    "option_clock": _register,
    "credit_refund": _account,
    "interval_gap": _meter_day,
}
