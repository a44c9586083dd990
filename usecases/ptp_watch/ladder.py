"""The band and the rung, once it is known what the notes say."""

from collections.abc import Sequence
from datetime import timedelta
from decimal import Decimal

from kitcore.types import Decision, Urgency

from .questions import Reason
from .schema import Answer, Band, Driver, Rules, Rung, Snapshot, State

_ADVICE: dict[str, tuple[str, Urgency]] = {
    Rung.NONE: ("Nothing to do", Urgency.NONE),
    Rung.REMINDER: ("Send a reminder", Urgency.WATCH),
    Rung.COLLECTOR_CALL: ("Call the customer", Urgency.SOON),
    Rung.ACCOUNT_MANAGER: ("Hand to the account manager", Urgency.NOW),
    Rung.CREDIT_HOLD_REVIEW: ("Review for a credit hold", Urgency.NOW),
}


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def same_promise(record: Snapshot, previous: State) -> bool:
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


def rung_at(count: int, rulebook: Rules) -> str:
    """For so many broken runs in a row."""
    return rulebook.ladder[min(count, len(rulebook.ladder)) - 1]


def _climb(
    record: Snapshot, disputed: bool, count: int, rulebook: Rules, previous: State | None, steps: list[str]
) -> str:
    rungs, rank = rulebook.rungs, rulebook.rank(rung_at(count, rulebook))
    steps.append(f"Broken at {_counted(count, 'run')} in a row, which gives {rungs[rank]}.")
    large = rulebook.large_in(record.currency)
    if large is not None and record.promised_amount >= large and rank < len(rungs) - 1:
        rank += 1
        steps.append(f"A promise of {large:,} or more climbs one rung, to {rungs[rank]}.")
    if disputed and rank > rulebook.rank(rulebook.dispute_cap):
        rank = rulebook.rank(rulebook.dispute_cap)
        steps.append(f"An open dispute caps it at {rungs[rank]}.")
    if previous and record.credited > previous.credited:
        held = rulebook.rank(previous.rung)
        if rank > held >= rulebook.rank(Rung.COLLECTOR_CALL):
            rank = held
            steps.append(f"Cash has come in since the previous run, so it stays at {rungs[rank]}.")
    return rungs[rank]


def _advice(rung: str, rulebook: Rules) -> tuple[str, Urgency]:
    own_urgency = Urgency.SOON if rung == rulebook.ladder[0] else Urgency.NOW
    action, urgency = _ADVICE.get(rung, ("", own_urgency))
    return rulebook.advice.get(rung, action).rstrip("."), urgency


def judge(record: Snapshot, reasons: Sequence[Reason], rulebook: Rules, previous: State | None) -> Decision[Answer]:
    owed, days = record.promised_amount - record.credited, (record.promised_by - record.run_at.date()).days
    continues = previous is not None and same_promise(record, previous)
    rung: str = Rung.NONE
    count = 0
    if owed <= 0:
        band, why = Band.KEPT, "the promise is credited in full"
    elif record.renegotiated or Reason.TERMS_AGREED in reasons:
        band, why = Band.RENEGOTIATED, f"the {'log' if record.renegotiated else 'note'} records new terms"
    elif days < -rulebook.grace_days:
        band, why = Band.BROKEN, f"{owed:,} is {_counted(-days, 'day')} overdue"
    elif days <= rulebook.reminder_days and record.credited < record.promised_amount * rulebook.reminder_share:
        band, rung, why = (
            Band.AT_RISK,
            Rung.REMINDER,
            f"{owed:,} {'falls' if days >= 0 else 'fell'} due on {record.promised_by}",
        )
    else:
        band, why = Band.STANDING, f"the promise stands until {record.promised_by + timedelta(rulebook.grace_days)}"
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
    action, urgency = _advice(rung, rulebook)
    state = state_of(record, record.credited, count, rung)
    return Decision(answer, steps=steps, action=f"{action}: {why}.", urgency=urgency, state=state)


def state_of(record: Snapshot, credited: Decimal, count: int, rung: str) -> State:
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
