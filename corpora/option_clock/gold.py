"""A register's answer, tags and record fields, from its facts."""

from collections.abc import Iterable
from datetime import date, timedelta
from itertools import pairwise, takewhile

from corpora.document import flagged
from corpora.option_clock.model import Extension, Register, add_months


def _term(register: Register, extensions: Iterable[Extension]) -> int:
    return register.initial_months + sum(extension.months for extension in extensions if extension.perfected)


def _expiry(register: Register, extensions: Iterable[Extension]) -> date | None:
    if register.clock_start is None:
        return None
    suspended = sum((pause.end - pause.start for pause in register.suspensions), timedelta())
    return add_months(register.clock_start, _term(register, extensions)) + suspended


def _status(register: Register, expiry: date | None) -> str:
    if expiry is None:
        return "not_determinable"
    if expiry <= register.as_of:
        return "lapsed"
    return "lapsing" if expiry <= register.as_of + timedelta(45) else "live"


def answer(register: Register) -> dict[str, object]:
    expiry = _expiry(register, register.extensions)
    status = _status(register, expiry)
    return {
        "status": status,
        "expiry_date": expiry,
        "extensions_perfected": sum(extension.perfected for extension in register.extensions),
        "escalate_now": None
        if register.stated_status is None
        else register.stated_status == "live" and status != "live",
        "clock_start": register.clock_start,
        "days_left": expiry and (expiry - register.as_of).days,
    }


def tags(register: Register) -> set[str]:
    extensions, start = register.extensions, register.clock_start
    exercises = [extension.exercise for extension in extensions if extension.exercise]
    unbroken = takewhile(lambda extension: extension.perfected, extensions)
    sound = [extension for extension in unbroken if extension.exercise and not extension.exercise.late]
    result = answer(register)
    return {exercise.act.tag for exercise in exercises} | flagged(
        trigger_occurred=register.trigger_date,
        trigger_pending=register.trigger and not register.trigger_date,
        grant_disputed=not register.granted and not register.trigger,
        grant_disputed_under_trigger=not register.granted and register.trigger,
        grant_repeated=register.granted and len(register.grant_dates) > 1,
        exercised_unperfected=any(not exercise.act.perfects for exercise in exercises),
        prose=any(exercise.in_prose for exercise in exercises),
        month_end_clamp=start and add_months(start, _term(register, extensions)).day != start.day,
        months_in_one_step=start and _stepwise(register, start) != add_months(start, _term(register, extensions)),
        differing_lengths=len({extension.months for extension in extensions}) > 1,
        boundary_expiry_day=result["days_left"] in (0, 1),
        boundary_45_days=result["days_left"] in (45, 46),
        no_register_status=register.stated_status is None,
        register_status_wrong=register.stated_status not in (None, result["status"]),
        suspension=register.suspensions,
        late_act=any(exercise.late for exercise in exercises),
        perfected_after_unperfected=any(b.perfected and not a.perfected for a, b in pairwise(extensions)),
        review=_status(register, _expiry(register, sound)) != result["status"],
    )


def _stepwise(register: Register, start: date) -> date:
    """The wrong count, which clamps after every period."""
    day = add_months(start, register.initial_months)
    for extension in register.extensions:
        day = add_months(day, extension.months * extension.perfected)
    return day


def facts(register: Register) -> dict[str, object]:
    lengths = {extension.months for extension in register.extensions}
    occurred = "occurred" if register.trigger_date else "not_occurred"
    return {
        "register_id": register.id,
        "property_title": register.title,
        "rights_holder": register.holder,
        "grantee": register.grantee,
        "register_as_of": register.as_of,
        "option_granted_date": register.granted,
        "clock_basis": "triggering_event" if register.trigger else "grant_date",
        "trigger_status": occurred if register.trigger else "not_applicable",
        "trigger_date": register.trigger_date,
        "initial_term_months": register.initial_months,
        "extension_months_each": lengths.pop() if len(lengths) == 1 else None,
        "extensions_recorded_taken": sum(extension.exercise is not None for extension in register.extensions),
        "extensions_perfected": sum(extension.perfected for extension in register.extensions),
        "register_status": register.stated_status,
        "clerk_note": register.clerk_note,
    }
