"""Counts a meter-day's gaps and decides on its one re-poll. The flag decides, never the value."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import timedelta

from kitcore.monitor import Gap, find_gap
from kitcore.types import Decision, Labels, Notice, Passage, Urgency, key

from .questions import QUARANTINE, Outlook
from .schema import Answer, MeterDay, Reason, Rules, State, Status

_DAY = 24 * 60
_FEW_WORDS = 6
_POINTERS = frozenset({"above", "before", "earlier", "previous", "same"})
# A reason, with a ref of its own and the quarantined intervals that it covers.
_Covering = tuple[str, Reason, set[int]]


def _in_window(day: MeterDay) -> bool:
    return day.expected is not None and day.close is not None and day.run_at < day.close


def _quarantined(day: MeterDay, first: int = 0, last: int | None = None) -> set[int]:
    stop = None if last is None else last + 1
    return {index for index, flag in enumerate(day.flags[first:stop], first) if flag == "Q"}


def _reasons(day: MeterDay) -> Iterator[_Covering]:
    seen: Counter[str] = Counter()
    for reason in day.reasons:
        covered = _quarantined(day, reason.first, reason.last)
        if covered:
            seen[reason.ref] += 1
            yield reason.ref if seen[reason.ref] == 1 else f"{reason.ref}.{seen[reason.ref]}", reason, covered


def ask(record: MeterDay) -> Iterator[Passage]:
    if _in_window(record):
        yield from (Passage(QUARANTINE, reason.text, ref=ref) for ref, reason, _ in _reasons(record) if reason.text)


def _judge(day: MeterDay, gone: int, rulebook: Rules, previous: State | None) -> Decision[Answer]:
    earlier, chased = (previous.missing, previous.chased) if previous else (None, False)
    if day.expected is None or day.close is None:
        lacks = "expected interval count" if day.expected is None else "settlement close"
        answer = Answer(
            status=Status.CONTEXT_INCOMPLETE,
            missing_intervals=0,
            unrecoverable=0,
            raise_chase=False,
            completeness_pct=None,
            can_land=None,
        )
        state = State(run_at=day.run_at, run_number=day.run_number, missing=earlier, unrecoverable=0, chased=chased)
        steps = [f"The {lacks} is not on file, so nothing is counted."]
        return Decision(answer, steps=steps, action=f"Put the {lacks} on file.", urgency=Urgency.WATCH, state=state)

    cells = len(day.flags) - day.flags.count("-")
    total = max(day.expected, cells)
    missing = total - day.flags.count("A") - day.flags.count("E")
    if day.run_at >= day.close:
        status, why = Status.SETTLED, f"the window closed at {day.close:%Y-%m-%d %H:%M}"
    elif not missing:
        status, why = Status.COMPLETE, "every interval is in"
    elif earlier is None:
        status, why = Status.BASELINE, "there is no earlier count"
    else:
        status, why = (
            Status.HEALING if missing < earlier else Status.STALLED,
            f"{earlier} were missing at the previous run",
        )
    open_gap = status not in (Status.SETTLED, Status.COMPLETE)
    lag = timedelta(hours=rulebook.recovery_lag_hours if day.lag_hours is None else day.lag_hours)
    answer = Answer(
        status=status,
        missing_intervals=missing,
        unrecoverable=missing if status is Status.SETTLED else gone,
        raise_chase=open_gap and not chased and (status is Status.STALLED or rulebook.chase_on_first_sight),
        completeness_pct=round(100 * (total - missing) / total, 2),
        can_land=day.run_at + lag <= day.close,
    )
    steps = [
        f"{missing} of {total} intervals are missing, {answer.unrecoverable} of them for good.",
        f"{status}: {why}.",
    ]
    if answer.raise_chase or (chased and status is Status.STALLED):
        steps.append("Its one re-poll " + ("falls to this run." if answer.raise_chase else "fell to an earlier run."))
    state = State(
        run_at=day.run_at,
        run_number=day.run_number,
        missing=missing,
        unrecoverable=answer.unrecoverable,
        chased=chased or answer.raise_chase,
    )
    action, urgency = _advice(answer)
    return Decision(
        answer, steps=steps, action=action, urgency=urgency, state=state, once="re-poll" if answer.raise_chase else None
    )


def _advice(answer: Answer) -> tuple[str, Urgency]:
    missing, gone = answer.missing_intervals, answer.unrecoverable
    if not missing:
        return "Nothing to do: the day is complete.", Urgency.NONE
    if answer.status is Status.SETTLED:
        return f"Nothing can be done: it settled with {missing} intervals estimated.", Urgency.NONE
    urgency = Urgency.NOW if answer.raise_chase else Urgency.SOON
    if not answer.can_land:
        return f"Request a substitution for {missing} intervals: a re-poll cannot land before the close.", urgency
    if gone == missing:
        return f"Request a substitution for {gone} intervals: no true read will come.", urgency
    also = f" Request a substitution for the {gone} that will never come." if gone else ""
    if answer.raise_chase:
        return f"Re-poll now: {missing} intervals are missing.{also}", urgency
    waiting = {
        Status.BASELINE: "at first sight",
        Status.HEALING: "and filling in",
        Status.STALLED: "and a re-poll is out",
    }
    return f"Wait: {missing} intervals are missing, {waiting[answer.status]}.{also}", urgency if gone else Urgency.WATCH


def _unseen_pasts(day: MeterDay, missing: int, previous: State | None, unseen: int) -> Iterator[State]:
    """What the last of the unseen runs might have left: as many missing or more, and perhaps a re-poll raised."""
    chased = previous is not None and previous.chased
    could_have_stalled = unseen > 1 or (previous is not None and previous.missing is not None)
    for count in (missing, missing + 1):
        for raised in dict.fromkeys((chased, chased or could_have_stalled)):
            yield State(run_at=day.run_at, missing=count, unrecoverable=0, chased=raised)


def _is_gone(ref: str, reason: Reason, labels: Labels, rulebook: Rules) -> bool:
    return reason.code in rulebook.gone_for_good or labels.get(QUARANTINE, ref) is Outlook.UNRECOVERABLE


def _unclear_reasons(reasons: Sequence[_Covering], gone: set[str], labels: Labels) -> Iterator[tuple[str, str, str]]:
    """Each reason whose own words may not be all that is said of its intervals, with a code and a message."""
    for position, (ref, reason, _) in enumerate(reasons):
        if reason.code or labels.confirmed(QUARANTINE, ref):
            continue
        if reason.continues:
            yield (
                ref,
                "reason_continues",
                f"The paragraph after the reason for {ref} was not read, and may belong to it.",
            )
        # A few words may do no more than point at the reason beside them, and a time may point at any.
        meant = []
        if position and (_words(reason) <= _FEW_WORDS / 2 or _points_back(reason)):
            meant.append(reasons[position - 1][0])
        if _words(reason) <= _FEW_WORDS / 2:
            meant += [other for other, each, _ in reasons[position + 1 : position + 2] if _words(each) > _FEW_WORDS]
        meant += [other for other, each, _ in reasons if ":" in each.ref and each.ref[:5] in reason.text]
        differing = next((other for other in meant if (other in gone) != (ref in gone)), None)
        if differing:
            yield (
                ref,
                "reason_refers",
                f"The reason for {ref} may only refer to that for {differing}, which reads otherwise.",
            )


def _points_back(reason: Reason) -> bool:
    return _words(reason) <= _FEW_WORDS and not _POINTERS.isdisjoint(key(reason.text).split())


def _words(reason: Reason) -> int:
    return len(reason.text.split())


def decide(record: MeterDay, labels: Labels, rulebook: Rules, carried: State | None) -> Decision[Answer]:
    reasons = list(_reasons(record))
    unexplained = _quarantined(record).difference(*(covered for _, _, covered in reasons))
    gone = {ref for ref, reason, _ in reasons if _is_gone(ref, reason, labels, rulebook)}

    def lost_if(refs: set[str]) -> int:
        return len({index for ref, _, covered in reasons if ref in refs for index in covered}) + record.flags.count("F")

    lost = lost_if(gone)
    decision = _judge(record, lost, rulebook, carried)
    answer, cadence = decision.answer, timedelta(hours=rulebook.cadence_hours)
    decision.next_run = None if answer.status in (Status.SETTLED, Status.COMPLETE) else record.run_at + cadence

    gap = find_gap(carried, record.run_at, record.run_number, cadence)
    if record.follows_a_run and carried is None and record.run_number is None:
        gap = Gap(Notice(code="missed_run", message="The page names a previous run, but no earlier run is known."), 1)
    if gap:
        pasts = _unseen_pasts(record, answer.missing_intervals, carried, gap.unseen) if gap.unseen else ()
        decision.warn(gap.warning.code, gap.warning.message, *(_judge(record, lost, rulebook, past) for past in pasts))
    for ref, code, message in _unclear_reasons(reasons, gone, labels) if _in_window(record) else ():
        decision.warn(code, message, _judge(record, lost_if(gone ^ {ref}), rulebook, carried))
    if unexplained:
        message = f"{len(unexplained)} quarantined interval(s) have no reason."
        decision.warn("no_reason", message, _judge(record, lost + len(unexplained), rulebook, carried))
    if _in_window(record) and carried and answer.unrecoverable < carried.unrecoverable:
        decision.warn(
            "unrecoverable_fell",
            f"Unrecoverable intervals fell from {carried.unrecoverable} to {answer.unrecoverable}.",
        )
    if record.expected is not None:
        cells = len(record.flags) - record.flags.count("-")
        length = record.interval_minutes
        # A day on which the clocks change is an hour short or long.
        clock_change = length and abs(record.expected * length - _DAY) == 60 and cells == record.expected
        if length and record.expected * length != _DAY and not clock_change:
            other = record.model_copy(update={"expected": max(_DAY // length, 1)})
            message = f"{record.expected} intervals are expected, but a day has {other.expected} of {length} minutes."
            decision.warn("expected_contradicts_length", message, _judge(other, lost, rulebook, carried))
        elif cells > record.expected:
            decision.warn(
                "more_cells_than_expected", f"The register has {cells} cells, but {record.expected} are expected."
            )
    return decision
