"""Lays out a register."""

from datetime import timedelta

from corpora.bank import Bank, Line
from corpora.document import Reading, section
from corpora.option_clock.model import Act, Exercise, Register

# The regular forms, which also stand in when a bank has no line that fits.
_PLAIN = {
    Act.PAID: "{ref} paid {date}",
    Act.PAID_NO_REF: "fee paid {date}",
    Act.PAID_NO_DATE: "fee paid under {ref}",
    Act.UNPAID: "none recorded",
    Act.SERVED: "served on {holder} {date}",
    Act.MISSERVED: "served on {other} {date}",
    Act.UNSERVED: "none recorded",
}
_SOURCES = ("signed agreement", "deal memo")


def _fits(line: Line, exercise: Exercise) -> bool:
    if line.label != exercise.act.label:
        return False
    if line.label == "paid":
        # Whether a payment perfects depends on which of the two it shows.
        return all((slot in line.text) == (slot in _PLAIN[exercise.act]) for slot in ("{ref}", "{date}"))
    return "{date}" in line.text or not exercise.late


def _act(register: Register, exercise: Exercise, bank: Bank) -> Reading:
    act = exercise.act
    line = bank.draw(act.method, lambda line: _fits(line, exercise)) if exercise.in_prose else None
    text = (line.text if line else _PLAIN[act]).format(
        ref=exercise.reference,
        date=exercise.spelled_date if exercise.in_prose else exercise.on,
        holder=register.holder,
        holder_short=register.holder.split()[0],
        other=exercise.other_party,
    )
    return Reading(act.method, text, register.holder if act.method == "notice" else None, act.label)


def _clock(register: Register) -> list[str]:
    if register.trigger is None:
        return [
            section("Clock Basis", "grant_date -- counted from the day of the grant"),
            section("Triggering Event", "not applicable"),
        ]
    outcome = f"occurred: {register.trigger_date}" if register.trigger_date else "not occurred"
    return [
        section("Clock Basis", f"triggering_event -- counted from {register.trigger}"),
        section("Triggering Event", register.trigger, outcome),
    ]


def render(register: Register, bank: Bank) -> tuple[str, list[Reading]]:
    grants = (f"{day} ({source})" for day, source in zip(register.grant_dates, _SOURCES, strict=False))
    sections = [
        section("Register", register.id),
        section("Property", f'"{register.title}" -- {register.form}'),
        section("Rights Holder", register.holder),
        section("Grantee", register.grantee),
        section("Register As Of", str(register.as_of)),
        section("Option Granted", *grants),
        *_clock(register),
        section("Initial Option Period", f"{register.initial_months} months"),
    ]
    readings = []
    for ordinal, extension in zip(("One", "Two", "Three"), register.extensions, strict=False):
        entries = ["recorded: not exercised"]
        if extension.exercise:
            readings.append(_act(register, extension.exercise, bank))
            entries = [f"recorded: exercised {extension.exercise.on}", f"{extension.method}: {readings[-1].text}"]
        terms = f"{extension.months} months, perfected by {extension.method}"
        sections.append(section(f"Extension {ordinal}", terms, *entries))
    if register.suspensions:
        sections.append(section("Suspension", *(f"{s.start} to {s.end}, {s.cause}" for s in register.suspensions)))
    if register.filing_history:
        opened, reindexed = register.grant_dates[0] - timedelta(37), register.as_of - timedelta(11)
        sections.append(section("Filing History", f"file opened {opened}", f"last reindexed {reindexed}"))
    if register.stated_status:
        sections.append(section("Register Status", register.stated_status))
    sections.append(section("Clerk Note", register.clerk_note))
    return "\n".join(sections), readings
