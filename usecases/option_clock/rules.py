"""Counts an option's expiry. The register's own status and the clerk's note play no part in the count."""

import calendar
from collections.abc import Collection, Iterator
from datetime import date, timedelta
from typing import NamedTuple

from kitcore.types import Decision, Doubt, Labels, Passage, Urgency

from . import acts, terms
from .questions import CLERK, NOTICE, PAYMENT, Clerk, Payment, Service
from .schema import Answer, Extension, Register, Rules, Status, Suspension


class _Act(NamedTuple):
    """Whether an extension is perfected, and why. `unsure` is a warning whose cause could turn that round."""

    done: bool
    why: str
    on: date | None = None
    unsure: str | None = None
    unclear_date: bool = False


def _paid(extension: Extension) -> acts.Line:
    return (extension.payment and extension.payment_findings) or acts.payment(extension.payment or "")


def _served(extension: Extension, holder: str) -> acts.Line:
    return (extension.notice and extension.notice_findings) or acts.notice(extension.notice or "", holder)


def ask(record: Register) -> Iterator[Passage]:
    holder = record.rights_holder
    for number, extension in enumerate(record.extensions, 1):
        if extension.turns_on("payment") and extension.payment and _paid(extension).regular is None:
            yield Passage(PAYMENT, extension.payment, ref=f"extension{number}")
        if extension.turns_on("notice") and extension.notice and _served(extension, holder).regular is None:
            yield Passage(NOTICE, extension.notice, holder, ref=f"extension{number}")
    if record.clerk_note and not terms.is_blank(record.clerk_note):
        yield Passage(CLERK, record.clerk_note)


def add_months(start: date, months: int) -> date:
    year, month = divmod(start.year * 12 + start.month - 1 + months, 12)
    return date(year, month + 1, min(start.day, calendar.monthrange(year, month + 1)[1]))


def _payment(extension: Extension, ref: str, labels: Labels) -> _Act:
    line = _paid(extension)
    if not (labels.get(PAYMENT, ref) is Payment.PAID if line.regular is None else line.regular):
        return _Act(False, "no payment was made")
    if line.reference and line.dates:
        return _Act(True, "the payment has a reference and a date", max(line.dates))
    lacks = " or ".join(part for part, there in (("reference", line.reference), ("date", line.dates)) if not there)
    might = (line.reference or line.unclear_reference) and (line.dates or line.unclear_date)
    hint = " If its date is ambiguous, set date_order in the rulebook." if line.unclear_date else ""
    return _Act(
        False, f"the payment has no {lacks}", unsure=f"Its payment has no clear {lacks}.{hint}" if might else None
    )


def _notice(extension: Extension, ref: str, holder: str, labels: Labels) -> _Act:
    line = _served(extension, holder)
    if not (labels.get(NOTICE, ref, holder) is Service.ON_HOLDER if line.regular is None else line.regular):
        return _Act(False, "no notice was served on the rights holder")
    named = line.names_holder or labels.confirmed(NOTICE, ref, holder)
    unsure = None if named else "Its notice line does not name the rights holder."
    return _Act(
        True, "notice was served on the rights holder", max(line.dates, default=None), unsure, line.unclear_date
    )


def acts_of(record: Register, labels: Labels) -> dict[int, _Act]:
    """By each extension's number."""
    return {n: _act(each, f"extension{n}", record.rights_holder, labels) for n, each in enumerate(record.extensions, 1)}


def _act(extension: Extension, ref: str, holder: str, labels: Labels) -> _Act:
    if not extension.turns_on("notice"):
        return _payment(extension, ref, labels)
    if not extension.turns_on("payment"):
        return _notice(extension, ref, holder, labels)
    both = _payment(extension, ref, labels), _notice(extension, ref, holder, labels)
    pick = min if extension.perfected_by == "both" else max
    act = pick(both, key=lambda act: (act.done, bool(act.unsure) != act.done, -(act.on or date.min).toordinal()))
    return act._replace(why=" and ".join(each.why for each in both))


def _start(record: Register) -> tuple[date | None, str]:
    if record.clock_basis == "triggering_event":
        if record.trigger_status != "occurred":
            return None, "The triggering event has not occurred, so the clock has not started."
        return record.trigger_date, f"The clock starts on {record.trigger_date}, when the triggering event occurred."
    if record.option_granted_date is None:
        return (
            None,
            f"The grant dates disagree ({', '.join(map(str, record.grant_dates))}), so the start is not settled.",
        )
    return record.option_granted_date, f"The clock starts on the grant date, {record.option_granted_date}."


def _standing(record: Register) -> list[Suspension]:
    return [suspension for suspension in record.suspensions if suspension.stands]


def _suspended(record: Register, rulebook: Rules, first: date = date.min, last: date = date.max) -> int:
    """Days suspended from `first` on, by suspensions begun by `last`. A day under two of them counts once."""
    days, reached = 0, first
    for suspension in sorted(_standing(record), key=lambda each: each.start):
        end = (suspension.end or record.register_as_of) + timedelta(rulebook.suspension_counts_last_day)
        if suspension.start <= last + timedelta(days if last < date.max else 0) and end > reached:
            days += max((end - max(suspension.start, reached)).days, 0)
            reached = end
    return days


def _count(record: Register, rulebook: Rules, start: date | None, perfected: Collection[int], suspended: int) -> Answer:
    expiry = days_left = None
    status = Status.NOT_DETERMINABLE
    if start is not None:
        expiry = add_months(start, _months(record, perfected)) + timedelta(suspended)
        days_left = (expiry - record.register_as_of).days
        status = Status.LAPSING if days_left <= rulebook.lapsing_days else Status.LIVE
        if days_left <= 0:
            status = Status.LAPSED
    stated = record.register_status
    return Answer(
        status=status,
        expiry_date=expiry,
        extensions_perfected=len(perfected),
        escalate_now=None if stated is None else terms.says_live(stated)[0] and status is not Status.LIVE,
        clock_start=start,
        days_left=days_left,
    )


def _months(record: Register, perfected: Collection[int]) -> int:
    return record.initial_term_months + sum(record.extensions[number - 1].months for number in perfected)


def decide(record: Register, labels: Labels, rulebook: Rules, carried: None) -> Decision[Answer]:
    start, started = _start(record)
    found = acts_of(record, labels)
    perfected = {number for number, act in found.items() if act.done}
    suspended = _suspended(record, rulebook)
    answer = _count(record, rulebook, start, perfected, suspended)
    decision = Decision(answer, steps=[started], fills={"extensions_perfected": len(perfected)})

    def recount(start: date | None, perfected: Collection[int], suspended: int) -> Decision[Answer]:
        other = _count(record, rulebook, start, perfected, suspended)
        action, urgency = _advice(other, "The clock has not started.")
        return Decision(other, action=action, urgency=urgency)

    irregular: set[int] = set()
    for number, act in found.items():
        decision.steps.append(f"Extension {number} is {'' if act.done else 'not '}perfected: {act.why}.")
        if act.unsure:
            decision.warn(
                "unclear_act", f"Extension {number}: {act.unsure}", recount(start, perfected ^ {number}, suspended)
            )
        for code, message in _irregularities(record, rulebook, start, number, act, perfected):
            irregular.add(number)
            without = recount(start, perfected - irregular, suspended)
            if without.answer.status is answer.status:
                decision.warn(code, message)
            else:
                decision.warn(code, message, without)

    if start and start > record.register_as_of and record.clock_basis == "triggering_event":
        message = f"The triggering event is dated {start}, after the as-of date."
        decision.warn("future_trigger", message, recount(None, perfected, suspended))
    if start and suspended:
        decision.steps.append(f"Suspensions add {suspended} days.")
        within = _suspended(record, rulebook, start, add_months(start, _months(record, perfected)))
        if within != suspended:
            message = "A suspension lies outside the option period."
            decision.warn("suspension_outside_term", message, recount(start, perfected, within))
    if start and any(suspension.end is None for suspension in _standing(record)):
        message = "A suspension has no end date, so it is counted up to the as-of date."
        decision.warn("suspension_open", message, recount(start, perfected, suspended + 1))
    if answer.status is not Status.LIVE and not terms.says_live(record.register_status or "live")[1]:
        escalated = answer.model_copy(update={"escalate_now": not answer.escalate_now})
        action, urgency = _advice(escalated, started)
        message = f"The register's status, {record.register_status!r}, may or may not mean live."
        decision.warn("unclear_status", message, Decision(escalated, action=action, urgency=urgency))
    if labels.get(CLERK) is Clerk.EVENT:
        reason = "The clerk's note records an event that the count cannot see."
        decision.warn("unseen_event", reason)
        decision.doubts.append(Doubt(field="status", code="unseen_event", reason=reason))
    if answer.expiry_date:
        decision.steps.append(
            f"{_months(record, perfected)} months from the start, it expires on {answer.expiry_date}: {answer.status}."
        )
    decision.action, decision.urgency = _advice(answer, started)
    return decision


def _irregularities(
    record: Register, rulebook: Rules, start: date | None, number: int, act: _Act, perfected: Collection[int]
) -> Iterator[tuple[str, str]]:
    if not act.done or start is None:
        return
    earlier = [n for n in perfected if n < number]
    if len(earlier) < number - 1:
        yield "broken_chain", f"Extension {number} is perfected, but one before it is not."
    end = add_months(start, _months(record, earlier))
    end += timedelta(_suspended(record, rulebook, last=end))
    if act.unclear_date:
        yield (
            "ambiguous_date",
            f"Extension {number} may be late, but its date is ambiguous. Set date_order in the rulebook.",
        )
    if act.on and act.on > end:
        yield (
            "late_act",
            f"Extension {number} was perfected on {act.on}, after the period that it extends ended on {end}.",
        )
    elif act.on and not min(record.grant_dates, default=date.min) <= act.on <= record.register_as_of:
        yield "misdated_act", f"Extension {number} was perfected on {act.on}, before the grant or after the as-of date."


def _advice(answer: Answer, started: str) -> tuple[str, Urgency]:
    register = " The register still says live." if answer.escalate_now else ""
    if answer.status is Status.LIVE:
        return f"Nothing to do: live until {answer.expiry_date}.", Urgency.NONE
    if answer.status is Status.LAPSING:
        return f"Extend or exercise by {answer.expiry_date}: {answer.days_left} days are left.{register}", Urgency.NOW
    if answer.status is Status.LAPSED:
        verb, urgency = ("Escalate", Urgency.NOW) if register else ("Treat as lapsed", Urgency.WATCH)
        return f"{verb}: it expired on {answer.expiry_date}.{register}", urgency
    return f"Check the agreement. {started}{register}", Urgency.SOON if register else Urgency.WATCH
