"""Lays out one weekly snapshot."""

import re
from collections.abc import Mapping
from decimal import Decimal
from functools import partial

from corpora import document
from corpora.bank import Bank
from corpora.document import Reading
from corpora.ptp_watch.model import NO_REASON, Arrangement, Snapshot

_section = partial(document.section, rule=64)
_NAMES_A_REASON = re.compile(
    r"\b(terms|plan|exten|more time|pos?\b|p\.o|order|procure|purchas|disput|quer|complain)", re.I
)


def _fields(fields: Mapping[str, object]) -> list[str]:
    return [f"{label:<34}: {value}" for label, value in fields.items()]


def _usd(amount: Decimal) -> str:
    return f"{amount:,.2f} USD"


def _log(seen: Snapshot) -> list[str]:
    entries = []
    if seen.logged_payment:
        day, amount = seen.logged_payment
        entries.append(f"  {day}  PAYMENT  {_usd(amount)} credited")
    if seen.logged_renegotiation:
        entries.append(f"  {seen.logged_renegotiation}  RENEGOTIATED  new terms recorded")
    return sorted(entries) or ["  no entries"]


def _note(label: str, alone: bool, bank: Bank) -> str:
    # Beside another note, one that rules a reason out could contradict it and leave the driver arguable.
    free = alone or label != NO_REASON
    return bank.labelled("collector", label, lambda line: free or not _NAMES_A_REASON.search(line.text)).text


def render(arrangement: Arrangement, seen: Snapshot, bank: Bank) -> tuple[str, list[Reading]]:
    promise = seen.promise
    readings = [Reading("collector", _note(label, len(seen.notes) == 1, bank), None, label) for _, label in seen.notes]
    notes = [f'  {day}  "{reading.text}"' for (day, _), reading in zip(seen.notes, readings, strict=True)]
    terms = {
        "Arrangement": arrangement.id,
        "Account": arrangement.account,
        "Customer": arrangement.customer,
        "Scheduled run": f"{seen.at:%Y-%m-%d %H:%M} UTC  (run {seen.run} of the weekly watch)",
        "Promise recorded on": promise.recorded,
        "Promise generation": promise.generation,
        "Promised amount": _usd(promise.amount),
        "Promised by": promise.due,
        "Invoices covered": ", ".join(arrangement.invoices),
    }
    cash = {
        "Promised amount": _usd(promise.amount),
        "Credited against the promise": _usd(seen.credited),
        "Outstanding on the promise": _usd(promise.amount - seen.credited),
        "Days past the promised date": max((seen.at.date() - promise.due).days, 0),
        "Dispute flag on the billing ledger": "set" if seen.dispute_flag else "not set",
    }
    sections = [
        _section("Synthetic Record", "Made-up test data. No firm, person or debt on this page exists."),
        _section("Arrangement", *_fields(terms)),
        _section(
            "Collections Policy",
            "  Promises are reviewed each Monday. Follow-up gets firmer for every review that finds one",
            "  unpaid, eases while an invoice is contested, and begins afresh once new terms are agreed.",
        ),
        _section("Cash Position", *_fields(cash)),
        _section("Activity Log", "Ledger movements from the last three days only.", *_log(seen)),
        _section("Account Contact", *_fields(arrangement.contact)),
        _section("Collector Notes", *(notes or ["  no notes"])),
    ]
    return "\n".join(sections), readings
