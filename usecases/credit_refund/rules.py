"""Time, precedence and the open-adjustment rule."""

import itertools
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from kitcore.types import Decision, Doubt, Labels, Passage, Urgency

from .mentions import canonical, mentions
from .questions import ABOUT_A_CREDIT, ADJUSTMENT, DISPOSITION, PAYEE, STRAY, Adjustment, Stray
from .schema import Account, Answer, Credit, Disposition, DispositionCell, Line, Note, Payee, PayeeCell, Rules

# A stop in these words reaches past the credits that its note names.
_SWEEPING = re.compile(
    r"\b(?:hold|stop|freeze|block|suspend|(?:do not|don't) (?:pay|release|issue))(?: on)? "
    r"(?:everything|the (?:whole |entire )?account|the rest|(?:all|every|any)(?: \w+){0,3} (?:credit|refund|payout))"
    r"|\b(?:and|same for) the (?:other|second|third|remaining) credit",
    re.IGNORECASE,
)


class _Counted(NamedTuple):
    """The notes that count, oldest first: by the credit that they name, and those that name none on the account."""

    about: dict[str, list[Note]]
    strays: list[Note]
    unknown: list[str]
    tied: bool


@lru_cache(maxsize=256)
def _counted(record: Account) -> _Counted:
    refs = {canonical(credit.ref): credit.ref for credit in record.credits}
    # One search serves every reference with the same prefix.
    families = {
        name.rstrip("0123456789") if name != ref.casefold() else name: ref for name, ref in refs.items()
    }.values()
    notes = sorted((note for note in record.notes if note.recorded <= record.run_at), key=lambda note: note.recorded)
    about: dict[str, list[Note]] = {ref: [] for ref in refs.values()}
    strays, unknown, open_names = [], [], {canonical(credit.ref) for credit in record.credits if credit.open}
    for note in notes:
        named = {mention.name for ref in families for mention in mentions(note.text, ref)}
        for name in named & refs.keys():
            about[refs[name]].append(note)
        if named.isdisjoint(refs) or (not named >= open_names and _SWEEPING.search(note.text)):
            strays.append(note)
        if named - refs.keys():
            unknown.append(note.id)
    return _Counted(about, strays, unknown, any(a.recorded == b.recorded for a, b in itertools.pairwise(notes)))


def ask(record: Account) -> Iterator[Passage]:
    counted = _counted(record)
    open_refs = [credit.ref for credit in record.credits if credit.open]
    for ref in open_refs:
        for note in counted.about[ref]:
            yield from (Passage(question, note.text, ref, note.id) for question in ABOUT_A_CREDIT)
    if open_refs:
        yield from (Passage(STRAY, note.text, ref=note.id) for note in counted.strays)


def _line(credit: Credit, notes: Sequence[Note], labels: Labels, above: bool) -> tuple[Line, bool]:
    """The line, and whether an open adjustment holds it."""
    disposition: tuple[Disposition, str | None] = (Disposition.UNSTATED, None)
    payee: tuple[Payee, str | None] = (Payee.UNSTATED, None)
    opened_by = None
    for note in notes:
        said = labels.get(DISPOSITION, note.id, credit.ref)
        if said is not Disposition.UNSTATED:
            disposition = said, note.id
        named = labels.get(PAYEE, note.id, credit.ref)
        if named is not Payee.UNSTATED:
            payee = named, note.id
        adjustment = labels.get(ADJUSTMENT, note.id, credit.ref)
        if adjustment is not Adjustment.UNSTATED:
            opened_by = note.id if adjustment is Adjustment.OPEN else None
    if opened_by:
        disposition = Disposition.HOLD, opened_by
    line = Line(
        disposition=DispositionCell(value=disposition[0], source=disposition[1]),
        payee=PayeeCell(value=payee[0], source=payee[1]),
        amount=credit.amount,
        needs_countersignature=above,
    )
    return line, opened_by is not None


def decide(record: Account, labels: Labels, rulebook: Rules, carried: None) -> Decision[Answer]:
    counted = _counted(record)
    threshold = rulebook.countersign_above if record.threshold is None else record.threshold
    credits = [credit for credit in record.credits if credit.open]
    found = {c.ref: _line(c, counted.about[c.ref], labels, abs(c.amount) > threshold) for c in credits}
    lines = {ref: line for ref, (line, _) in found.items()}
    decision = Decision(Answer(lines=lines), steps=[_step(ref, *each) for ref, each in found.items()])
    late = [note.id for note in record.notes if note.recorded > record.run_at]
    if late:
        decision.steps.append(f"Recorded after the run, and not counted: {', '.join(late)}.")

    for doubt in _unplaced(counted, labels):
        decision.warn(doubt.code, doubt.reason)
        if lines:
            decision.doubts.append(doubt)
    if counted.tied:
        # Position says nothing of order, so notes of the same moment are also tried the other way round.
        turned = {c.ref: sorted(counted.about[c.ref], key=lambda n: n.recorded, reverse=True)[::-1] for c in credits}
        other = {c.ref: _line(c, turned[c.ref], labels, lines[c.ref].needs_countersignature)[0] for c in credits}
        if other != lines:
            action, urgency = _advice(other)
            message = "Two notes about one credit were recorded at the same moment."
            decision.warn("same_moment", message, Decision(Answer(lines=other), action=action, urgency=urgency))
    total = sum(abs(credit.amount) for credit in record.credits)
    if record.charges is not None and record.charges > total:
        decision.warn("charges_exceed_credits", f"Charges of {record.charges:,} exceed credits of {total:,}.")
    decision.action, decision.urgency = _advice(lines)
    return decision


def _unplaced(counted: _Counted, labels: Labels) -> Iterator[Doubt]:
    """Notes that could be about any line."""
    for note in counted.strays:
        if labels.get(STRAY, note.id) is Stray.STOPS_OR_REDIRECTS:
            reason = f"{note.id} stops or redirects a payout that it does not name."
            yield Doubt(field="lines", code="unattributed_stop", reason=reason)
    for note_id in counted.unknown:
        reason = f"{note_id} names a credit that is not on the account: a mistyped reference?"
        yield Doubt(field="lines", code="unknown_credit", reason=reason)


def _step(ref: str, line: Line, adjusting: bool) -> str:
    why = " while an adjustment is open" if adjusting else ""
    sources = [f" ({cell.source})" if cell.source else "" for cell in (line.disposition, line.payee)]
    return f"{ref}: disposition {line.disposition.value}{why}{sources[0]}; payee {line.payee.value}{sources[1]}."


def _advice(lines: dict[str, Line]) -> tuple[str, Urgency]:
    todo: dict[str, list[str]] = {}
    for ref, line in lines.items():
        value, payee = line.disposition.value, line.payee.value
        if value is not Disposition.RELEASE:
            verb = {"hold": "hold", "offset_only": "offset", "retain": "retain", "unstated": "get a decision on"}[value]
            todo.setdefault(verb, []).append(ref)
        elif payee is Payee.UNSTATED:
            todo.setdefault("find the payee of", []).append(ref)
        else:
            countersign = " (countersign)" if line.needs_countersignature else ""
            todo.setdefault("release", []).append(f"{ref} to the {payee}{countersign}")
    action = "; ".join(f"{verb} {', '.join(refs)}" for verb, refs in todo.items()) or "nothing to do: no credit is open"
    urgencies = {Disposition.RELEASE: Urgency.SOON, Disposition.UNSTATED: Urgency.WATCH}
    urgency = max(
        (urgencies.get(line.disposition.value, Urgency.NONE) for line in lines.values()), default=Urgency.NONE
    )
    return f"{action[0].upper()}{action[1:]}.", urgency
