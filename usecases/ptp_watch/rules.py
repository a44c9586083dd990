"""The escalation ladder."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import timedelta
from decimal import Decimal

from kitcore.monitor import find_gap, is_repeat
from kitcore.types import Decision, Doubt, Labels, Passage, Urgency

from .questions import COLLECTOR, Reason
from .schema import Answer, Band, Driver, Rules, Rung, Snapshot, State

_RUNGS = list(Rung)
_ADVICE = {
    Rung.NONE: ("Nothing to do", Urgency.NONE),
    Rung.REMINDER: ("Send a reminder", Urgency.WATCH),
    Rung.COLLECTOR_CALL: ("Call the customer", Urgency.SOON),
    Rung.ACCOUNT_MANAGER: ("Hand to the account manager", Urgency.NOW),
    Rung.CREDIT_HOLD_REVIEW: ("Review for a credit hold", Urgency.NOW),
}


def _passages(record: Snapshot) -> Iterator[Passage]:
    seen: Counter[str] = Counter()
    for note in sorted(record.notes, key=lambda note: note.on):
        day = str(note.on)
        seen[day] += 1
        yield Passage(COLLECTOR, note.text, ref=day if seen[day] == 1 else f"{day}.{seen[day]}")


def ask(record: Snapshot) -> Iterator[Passage]:
    # The ledger alone settles a promise that is kept or renegotiated.
    if record.credited < record.promised_amount and not record.renegotiated:
        yield from _passages(record)


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def _same_promise(record: Snapshot, previous: State) -> bool:
    if record.generation is None or previous.generation is None:
        return record.promised_by == previous.promised_by
    return record.generation == previous.generation


def _driver(record: Snapshot, reasons: Sequence[Reason]) -> Driver:
    if record.credited >= record.promised_amount:
        return Driver.NOTHING_OUTSTANDING
    if record.renegotiated:
        return Driver.TERMS_RENEGOTIATION
    if record.dispute_flag:
        return Driver.DISPUTE_OPEN
    given = next((reason for reason in reversed(reasons) if reason is not Reason.NO_REASON_RECORDED), None)
    if given in (Reason.TERMS_AGREED, Reason.TERMS_ASKED):
        return Driver.TERMS_RENEGOTIATION
    return Driver(given or Driver.NO_REASON_RECORDED)


def _climb(
    record: Snapshot, disputed: bool, count: int, rulebook: Rules, previous: State | None, steps: list[str]
) -> Rung:
    rank = _RUNGS.index(rulebook.ladder[min(count, len(rulebook.ladder)) - 1])
    steps.append(f"Broken at {_counted(count, 'run')} in a row, which gives {_RUNGS[rank]}.")
    if record.promised_amount >= rulebook.large_promise and rank < len(_RUNGS) - 1:
        rank += 1
        steps.append(f"A promise of {rulebook.large_promise:,} or more climbs one rung, to {_RUNGS[rank]}.")
    if disputed and rank > _RUNGS.index(rulebook.dispute_cap):
        rank = _RUNGS.index(rulebook.dispute_cap)
        steps.append(f"An open dispute caps it at {rulebook.dispute_cap}.")
    if (
        previous
        and record.credited > previous.credited
        and rank > _RUNGS.index(previous.rung) >= _RUNGS.index(Rung.COLLECTOR_CALL)
    ):
        rank = _RUNGS.index(previous.rung)
        steps.append(f"Cash has come in since the previous run, so it stays at {previous.rung}.")
    return _RUNGS[rank]


def _judge(record: Snapshot, reasons: Sequence[Reason], rulebook: Rules, previous: State | None) -> Decision[Answer]:
    owed, days = record.promised_amount - record.credited, (record.promised_by - record.run_at.date()).days
    continues = previous is not None and _same_promise(record, previous)
    rung, count = Rung.NONE, 0
    if owed <= 0:
        band, why = Band.KEPT, "the promise is credited in full"
    elif record.renegotiated or Reason.TERMS_AGREED in reasons:
        band, why = Band.RENEGOTIATED, f"the {'log' if record.renegotiated else 'note'} records new terms"
    elif days < 0:
        band, why = Band.BROKEN, f"{owed:,} is {_counted(-days, 'day')} overdue"
    elif days <= rulebook.reminder_days and record.credited < record.promised_amount * rulebook.reminder_share:
        band, rung, why = Band.AT_RISK, Rung.REMINDER, f"{owed:,} falls due on {record.promised_by}"
    else:
        band, why = Band.STANDING, f"the promise stands until {record.promised_by}"
    steps = [f"{band}: {why}."]
    if band is Band.BROKEN:
        count = previous.broken_runs + 1 if previous and continues else 1
        rung = _climb(record, record.dispute_flag or Reason.DISPUTE_OPEN in reasons, count, rulebook, previous, steps)
        why += f", broken at {_counted(count, 'run')} in a row"
    # The generation counts earlier renegotiations, and this run's too if it has already moved on.
    just_now = band is Band.RENEGOTIATED and (previous is None or continues)
    answer = Answer(
        band=band,
        escalation=rung,
        consecutive_broken_runs=count,
        top_driver=_driver(record, reasons),
        times_renegotiated=max((record.generation or 1) - 1, 0) + just_now,
    )
    action, urgency = _ADVICE[rung]
    state = _state(record, record.credited, count, rung)
    return Decision(answer, steps=steps, action=f"{action}: {why}.", urgency=urgency, state=state)


def _state(record: Snapshot, credited: Decimal, count: int, rung: Rung) -> State:
    return State(
        run_at=record.run_at,
        run_number=record.run_number,
        generation=record.generation,
        promised_by=record.promised_by,
        credited=credited,
        broken_runs=count,
        rung=rung,
        notes=tuple(note.digest for note in record.notes),
    )


def _unseen_pasts(record: Snapshot, rulebook: Rules, previous: State | None, unseen: int) -> Iterator[State]:
    """What the last of the unseen runs might have left. Only runs after the promised date can have found it broken."""
    broken = min(unseen, ((record.run_at.date() - record.promised_by).days - 1) // rulebook.cadence_days)
    if broken > 0:
        count = broken + (previous.broken_runs if previous and _same_promise(record, previous) else 0)
        yield _state(record, record.credited, count, rulebook.ladder[min(count, len(rulebook.ladder)) - 1])
        yield _state(record, previous.credited if previous else Decimal(0), count, Rung.COLLECTOR_CALL)


def decide(record: Snapshot, labels: Labels, rulebook: Rules, carried: State | None) -> Decision[Answer]:
    refs = [passage.ref for passage in ask(record)]
    reasons = [labels.get(COLLECTOR, ref) for ref in refs]
    decision = _judge(record, reasons, rulebook, carried)
    cadence = timedelta(rulebook.cadence_days)
    decision.next_run = None if decision.answer.band is Band.KEPT else record.run_at + cadence

    gap = find_gap(carried, record.run_at, record.run_number, cadence)
    if gap:
        pasts = _unseen_pasts(record, rulebook, carried, gap.unseen)
        decision.warn(
            gap.warning.code, gap.warning.message, *(_judge(record, reasons, rulebook, past) for past in pasts)
        )
    if carried and carried.broken_runs and is_repeat(carried, record.run_at, cadence):
        message = f"It comes so soon after the run of {carried.run_at:%Y-%m-%d %H:%M} that it may be the same run."
        once = carried.model_copy(update={"broken_runs": carried.broken_runs - 1})
        decision.warn("repeated_run", message, _judge(record, reasons, rulebook, once))
    agreed = [ref for ref, reason in zip(refs, reasons, strict=True) if reason is Reason.TERMS_AGREED]
    wipes = carried is not None and carried.broken_runs > 0 and _same_promise(record, carried)
    # A first run reads older notes too, and terms agreed back then may be this very promise.
    old = all(str(ref).partition(".")[0] < str((record.run_at - cadence).date()) for ref in agreed)
    if agreed and (wipes or old) and not any(labels.confirmed(COLLECTOR, ref) for ref in agreed):
        asked = [Reason.TERMS_ASKED if reason is Reason.TERMS_AGREED else reason for reason in reasons]
        message = "A note alone resets the count of broken runs. Confirm it, or record the new terms in the ledger."
        decision.warn("unconfirmed_reset", message, _judge(record, asked, rulebook, carried))
    if record.credited < 0:
        other = _judge(record.model_copy(update={"credited": -record.credited}), reasons, rulebook, carried)
        decision.warn("negative_credit", "Credited is negative. Some ledgers write a payment that way.", other)
    if carried and record.credited < carried.credited and _same_promise(record, carried):
        decision.warn(
            "credited_fell",
            f"Credited cash fell from {carried.credited:,} to {record.credited:,}: a returned payment?",
        )
    owed = max(record.promised_amount - record.credited, 0)
    if record.outstanding is not None and max(record.outstanding, 0) != owed:
        paid = record.model_copy(update={"credited": record.promised_amount - record.outstanding})
        implied = _judge(paid, reasons, rulebook, carried)
        implied.state = None  # only this run's answer is in doubt
        decision.warn("figures_disagree", "Outstanding is not the promised amount less what is credited.", implied)
    if record.notes_of_other_runs:
        decision.warn(
            "notes_of_other_runs", f"{record.notes_of_other_runs} note(s) are dated outside this run and were not read."
        )
    if decision.answer.band is not Band.KEPT and not record.renegotiated:
        decision.doubts += _unread_notes(record, None if gap and gap.unseen else carried)
    return decision


def _unread_notes(record: Snapshot, previous: State | None) -> Iterator[Doubt]:
    for day, digest in record.earlier_notes:
        if previous and day >= previous.run_at.date() and digest not in previous.notes:
            reason = f"The note of {day} is too old for this run, but the previous run did not have it."
            yield Doubt(field="top_driver", reason=reason, code="unread_note")
