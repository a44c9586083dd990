"""What is asked of a snapshot's prose, and each way in which its place on the ladder may be wrong."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from decimal import Decimal

from kitcore.monitor import find_gap, is_repeat
from kitcore.types import Decision, Labels, Passage

from .ladder import judge, rung_at, same_promise, state_of
from .questions import COLLECTOR, Reason
from .schema import Answer, Band, Note, Rules, Rung, Snapshot, State


def _is_open(record: Snapshot) -> bool:
    """The ledger alone settles a promise that is kept or renegotiated."""
    return record.credited < record.promised_amount and not record.renegotiated


def _notes(record: Snapshot) -> dict[str, Note]:
    """By their refs, oldest first."""
    seen: Counter[str] = Counter()
    notes = {}
    for note in sorted(record.notes, key=lambda note: note.on):
        day = str(note.on)
        seen[day] += 1
        if note.text:
            notes[day if seen[day] == 1 else f"{day}.{seen[day]}"] = note
    return notes


def ask(record: Snapshot) -> Iterator[Passage]:
    if _is_open(record):
        yield from (Passage(COLLECTOR, note.text, ref=ref) for ref, note in _notes(record).items())
        yield from (Passage(COLLECTOR, entry, ref=f"log{number}") for number, entry in enumerate(record.log, 1))


def decide(record: Snapshot, labels: Labels, rulebook: Rules, carried: State | None) -> Decision[Answer]:
    notes = _notes(record) if _is_open(record) else {}
    said = {ref: labels.get(COLLECTOR, ref) for ref in notes}
    fresh = {ref: said[ref] for ref, note in notes.items() if not carried or note.digest not in carried.notes}
    reasons = list(fresh.values())
    decision = judge(record, reasons, rulebook, carried)
    cadence = timedelta(rulebook.cadence_days)
    decision.next_run = None if decision.answer.band is Band.KEPT else record.run_at + cadence
    if len(fresh) < len(said):
        decision.steps.append("A note that the previous run counted is not counted again.")

    gap = find_gap(carried, record.run_at, record.run_number, cadence)
    if gap:
        pasts = _unseen_pasts(record, rulebook, carried, gap.unseen)
        others = (judge(record, reasons, rulebook, past) for past in pasts)
        decision.warn(gap.warning.code, gap.warning.message, *others)
    if carried and is_repeat(carried, record.run_at, cadence):
        _doubt_early_run(decision, record, list(said.values()), rulebook, carried)
    _doubt_reset(decision, record, fresh, labels, rulebook, carried)
    _doubt_figures(decision, record, reasons, rulebook, carried)
    if record.notes_of_other_runs:
        message = f"{record.notes_of_other_runs} note(s) are dated outside this run and were not read."
        decision.warn("notes_of_other_runs", message)
    if _is_open(record):
        _doubt_log(decision, record, reasons, labels, rulebook, carried)
    if _is_open(record) and carried and not (gap and gap.unseen):
        _doubt_unread_notes(decision, record, reasons, rulebook, carried)
    return decision


def _unseen_pasts(record: Snapshot, rulebook: Rules, previous: State | None, unseen: int) -> Iterator[State]:
    """What the last of the unseen runs might have left. Only runs after the promised date can have found it broken."""
    overdue = (record.run_at.date() - record.promised_by).days - rulebook.grace_days
    broken = min(unseen, (overdue - 1) // rulebook.cadence_days)
    if broken > 0:
        count = broken + (previous.broken_runs if previous and same_promise(record, previous) else 0)
        yield state_of(record, record.credited, count, rung_at(count, rulebook))
        yield state_of(record, previous.credited if previous else Decimal(0), count, Rung.COLLECTOR_CALL)


def _doubt_early_run(
    decision: Decision[Answer], record: Snapshot, reasons: Sequence[Reason], rulebook: Rules, carried: State
) -> None:
    """The other way, it only brings the previous run up to date, and the next is timed from that one."""
    before = carried.model_copy(update={"broken_runs": max(carried.broken_runs - 1, 0)})
    same_run = judge(record, reasons, rulebook, before)
    if same_run.state and same_run.answer != decision.answer:
        same_run.state = same_run.state.model_copy(update={"run_at": carried.run_at})
    message = (
        f"It comes so soon after the run of {carried.run_at:%Y-%m-%d %H:%M} that it may be the same run. "
        f"If runs are meant to be less than {rulebook.cadence_days} days apart, set cadence_days."
    )
    decision.warn("repeated_run", message, same_run)


def _doubt_reset(
    decision: Decision[Answer],
    record: Snapshot,
    said: Mapping[str, Reason],
    labels: Labels,
    rulebook: Rules,
    carried: State | None,
) -> None:
    agreed = [ref for ref, reason in said.items() if reason is Reason.TERMS_AGREED]
    if not agreed or any(labels.confirmed(COLLECTOR, ref) for ref in agreed):
        return
    wipes = carried is not None and carried.broken_runs > 0 and same_promise(record, carried)
    # A first run reads older notes too, and terms agreed back then may be this very promise.
    since = record.run_at.date() - timedelta(rulebook.cadence_days)
    if wipes or _notes(record)[agreed[-1]].on < since:
        asked = [Reason.TERMS_ASKED if reason is Reason.TERMS_AGREED else reason for reason in said.values()]
        message = "A note alone resets the count of broken runs. Confirm it, or record the new terms in the ledger."
        decision.warn("unconfirmed_reset", message, judge(record, asked, rulebook, carried))


def _doubt_figures(
    decision: Decision[Answer], record: Snapshot, reasons: Sequence[Reason], rulebook: Rules, carried: State | None
) -> None:
    def had_it_been(credited: Decimal) -> Decision[Answer]:
        return judge(record.model_copy(update={"credited": credited}), reasons, rulebook, carried)

    if record.credited < 0:
        message = "Credited is negative. Some ledgers write a payment that way."
        decision.warn("negative_credit", message, had_it_been(-record.credited))
    if carried and record.credited < carried.credited and same_promise(record, carried):
        message = f"Credited cash fell from {carried.credited:,} to {record.credited:,}: a returned payment?"
        decision.warn("credited_fell", message)
    owed = max(record.promised_amount - record.credited, 0)
    if record.outstanding is not None and max(record.outstanding, 0) != owed:
        implied = had_it_been(record.promised_amount - record.outstanding)
        implied.state = None  # only this run's answer is in doubt
        decision.warn("figures_disagree", "Outstanding is not the promised amount less what is credited.", implied)
    if decision.answer.band is Band.BROKEN and rulebook.large_in(record.currency) is None:
        as_large = rulebook.model_copy(update={"large_promise_in": {record.currency: record.promised_amount}})
        message = f"No amount is set as large in {record.currency}. Give it in the rulebook's large_promise_in."
        decision.warn("unknown_threshold", message, judge(record, reasons, as_large, carried))


def _doubt_log(
    decision: Decision[Answer],
    record: Snapshot,
    reasons: Sequence[Reason],
    labels: Labels,
    rulebook: Rules,
    carried: State | None,
) -> None:
    """Under a routine code, prose about new terms never records them by itself."""
    for number, entry in enumerate(record.log, 1):
        if labels.get(COLLECTOR, f"log{number}") in (Reason.TERMS_AGREED, Reason.TERMS_ASKED):
            other = judge(record.model_copy(update={"renegotiated": True}), reasons, rulebook, carried)
            decision.warn("unclear_log", f"Activity Log: {entry[:60]!r} may record new terms.", other)


def _doubt_unread_notes(
    decision: Decision[Answer], record: Snapshot, reasons: Sequence[Reason], rulebook: Rules, carried: State
) -> None:
    """No reader has seen such a note, so a person chooses among all that it might say."""
    days = [day for day, digest in record.earlier_notes if day >= carried.run_at.date() and digest not in carried.notes]
    for day in dict.fromkeys(days):
        message = f"The note of {day} is too old for this run, but the previous run did not have it."
        decision.warn("unread_note", message, *(judge(record, [each, *reasons], rulebook, carried) for each in Reason))
