"""Each run's answer and tags, from the arrangement's facts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal

from corpora.document import flagged
from corpora.ptp_watch.model import AGREED, ASKED, DISPUTE, NO_REASON, Snapshot

RUNGS = ("NONE", "REMINDER", "COLLECTOR_CALL", "ACCOUNT_MANAGER", "CREDIT_HOLD_REVIEW")
NONE, REMINDER, CALL, MANAGER, HOLD_REVIEW = range(5)
LARGE = Decimal(25000)


@dataclass(frozen=True)
class Outcome:
    seen: Snapshot
    band: str
    rung: int = NONE
    count: int = 0
    capped: bool = False
    held: bool = False


def walk(snapshots: Iterable[Snapshot]) -> Iterator[tuple[dict[str, object], set[str]]]:
    last = None
    for snapshot in snapshots:
        now = _outcome(snapshot, last)
        answer: dict[str, object] = {
            "band": now.band,
            "escalation": RUNGS[now.rung],
            "consecutive_broken_runs": now.count,
            "top_driver": _driver(now),
        }
        yield answer, _tags(now, last)
        last = now


def _noted(seen: Snapshot, label: str) -> bool:
    return any(noted == label for _, noted in seen.notes)


def _outcome(seen: Snapshot, last: Outcome | None) -> Outcome:
    promise = seen.promise
    days_to_go = (promise.due - seen.at.date()).days
    if seen.credited >= promise.amount:
        return Outcome(seen, "KEPT")
    if seen.logged_renegotiation or _noted(seen, AGREED):
        return Outcome(seen, "RENEGOTIATED")
    if days_to_go >= 0:
        at_risk = days_to_go <= 2 and seen.credited * 2 < promise.amount
        return Outcome(seen, "AT_RISK", REMINDER) if at_risk else Outcome(seen, "STANDING")

    count = last.count + 1 if last and last.seen.promise.generation == promise.generation else 1
    earned = min(CALL + count - 1 + (promise.amount >= LARGE), HOLD_REVIEW)
    cap = CALL if seen.dispute_flag or _noted(seen, DISPUTE) else HOLD_REVIEW
    hold = last.rung if last and seen.credited > last.seen.credited and last.rung >= CALL else HOLD_REVIEW
    return Outcome(seen, "BROKEN", min(earned, cap, hold), count, capped=cap < earned, held=hold < min(earned, cap))


def _driver(now: Outcome) -> str:
    if now.band == "KEPT":
        return "NOTHING_OUTSTANDING"
    if now.seen.logged_renegotiation:
        return "TERMS_RENEGOTIATION"
    if now.seen.dispute_flag:
        return DISPUTE
    reasons = [label for _, label in sorted(now.seen.notes) if label != NO_REASON]
    latest = reasons[-1] if reasons else NO_REASON
    return "TERMS_RENEGOTIATION" if latest in (AGREED, ASKED) else latest


def _tags(now: Outcome, last: Outcome | None) -> set[str]:
    seen = now.seen
    alone = _outcome(seen, None)
    new_generation = last and last.seen.promise.generation != seen.promise.generation
    agreed_in_note = now.band == "RENEGOTIATED" and not seen.logged_renegotiation
    return flagged(
        quiet=now.rung == NONE,
        memory=(alone.rung, alone.count) != (now.rung, now.count),
        # A run of breaches ends, or the count starts again under new terms.
        reset=last and ((last.count and not now.count) or (new_generation and now.count)),
        kept=now.band == "KEPT",
        not_yet_due=now.band in ("STANDING", "AT_RISK"),
        at_risk=now.band == "AT_RISK",
        part_paid=0 < seen.credited < seen.promise.amount,
        broken_thrice=now.count == 3,
        renegotiated=now.band == "RENEGOTIATED",
        new_generation=new_generation,
        broken_again=new_generation and now.count,
        dispute_cap=now.capped,
        cash_between_runs=last and seen.credited > last.seen.credited,
        cash_hold=now.held,
        large=seen.promise.amount >= LARGE,
        agreed_only_in_note=agreed_in_note,
        dispute_only_in_note=_noted(seen, DISPUTE) and not seen.dispute_flag,
        terms_only_asked=_noted(seen, ASKED) and now.band != "RENEGOTIATED",
        returned_payment=last and seen.credited < last.seen.credited,
        no_notes=not seen.notes,
        two_notes=len(seen.notes) == 2,
        notes_out_of_order=list(seen.notes) != sorted(seen.notes),
        review=agreed_in_note and last and last.count,
    )
