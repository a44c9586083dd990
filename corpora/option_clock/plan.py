"""Turns each case into a register's facts, working back from the days that it should have left."""

from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta
from random import Random

from corpora import names
from corpora.option_clock import wording
from corpora.option_clock.cases import CASES, Case
from corpora.option_clock.model import Act, Exercise, Extension, Register, Suspension, add_months


def registers(rng: Random) -> Iterator[Register]:
    numbers = rng.sample(range(1000, 10000), len(CASES))
    titles = rng.sample(wording.TITLES, len(CASES))
    seen: Counter[Act] = Counter()
    for case, number, title in zip(CASES, numbers, titles, strict=True):
        letters = "".join(rng.choices("BCDFGHKLMPRSTVW", k=2))
        yield _register(case, f"RGT-{number}-{letters}", title, seen, rng)


def _days(rng: Random, low: int, high: int) -> timedelta:
    return timedelta(rng.randint(low, high))


def _register(case: Case, register_id: str, title: str, seen: Counter[Act], rng: Random) -> Register:
    offered = max(len(case.acts), rng.randint(1, 2))
    initial, *lengths = case.months or (rng.choice((12, 18, 24)), *[rng.choice((6, 12, 12))] * offered)
    term = initial + sum(months for months, act in zip(lengths, case.acts, strict=False) if act.perfects)
    lead = _days(rng, *case.days_left) - timedelta(sum(case.suspended_days))
    start = case.start or add_months(date(2026, 8, 3) + _days(rng, 0, 25) + lead, -term)
    # Worked forward again, because going back by months may have clamped the day.
    as_of = add_months(start, term) - lead

    holder, grantee, other = names.stems(rng, 3)
    extensions = []
    previous = start
    for index, months in enumerate(lengths):
        if index >= len(case.acts):
            extensions.append(Extension(months, rng.choice(("payment", "notice")), None))
            continue
        act = case.acts[index]
        late = case.late and index == len(case.acts) - 1
        period_end = add_months(start, initial + sum(lengths[:index]))
        on = period_end + _days(rng, 4, 25) if late else min(period_end, as_of) - _days(rng, 3, 40)
        previous = max(on, previous)
        seen[act] += 1
        extensions.append(Extension(months, act.method, _exercise(act, previous, late, seen[act], holder, other, rng)))

    granted = start - _days(rng, 200, 330) if case.trigger == "occurred" else start
    second = {None: (), "agrees": (granted,), "differs": (granted + _days(rng, 9, 60),)}[case.second_grant]
    suspensions = []
    for index, days in enumerate(case.suspended_days):
        begins = start + timedelta(120 * index) + _days(rng, 20, 60)
        suspensions.append(Suspension(begins, begins + timedelta(days), rng.choice(wording.CAUSES)))
    return Register(
        id=register_id,
        title=title,
        form=rng.choice(wording.FORMS),
        holder=f"{holder} {rng.choice(wording.HOLDERS)}",
        grantee=f"{grantee} {rng.choice(wording.GRANTEES)}",
        as_of=as_of,
        grant_dates=(granted, *second),
        trigger=rng.choice(wording.TRIGGERS) if case.trigger else None,
        trigger_date=start if case.trigger == "occurred" else None,
        initial_months=initial,
        extensions=tuple(extensions),
        suspensions=tuple(suspensions),
        filing_history=rng.random() < 0.4,
        stated_status=case.stated,
        clerk_note=rng.choice(wording.CLERK_NOTES),
    )


def _exercise(act: Act, on: date, late: bool, nth: int, holder: str, other: str, rng: Random) -> Exercise:
    # Alternating gives every act both forms. The regular form has no way to leave out a reference or a date.
    in_prose = nth % 2 == 0 or act in (Act.PAID_NO_REF, Act.PAID_NO_DATE)
    # An agency that shares the holder's first word defeats a loose match on the name.
    lookalike = not in_prose and nth % 4 == 1
    party = f"{holder} Rights Agency" if lookalike else f"{other} {rng.choice(wording.OTHERS)}"
    return Exercise(
        act, on, late, in_prose, wording.reference(rng, regular=not in_prose), wording.spell(on, rng), party
    )
