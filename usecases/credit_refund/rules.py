"""Time, precedence and the open-adjustment rule."""

import itertools
from collections.abc import Iterator, Sequence

from kitcore.types import Decision, Doubt, Labels, Passage, Urgency

from .questions import ABOUT_A_CREDIT, ADJUSTMENT, DISPOSITION, PAYEE, STRAY, Adjustment, Stray
from .reach import Counted, Reach, counted
from .schema import Account, Answer, Credit, Disposition, DispositionCell, Line, Note, Payee, PayeeCell, Rules


def ask(record: Account) -> Iterator[Passage]:
    found = counted(record)
    open_refs = [credit.ref for credit in record.credits if credit.open]
    for ref in open_refs:
        for note in found.about[ref]:
            yield from (Passage(question, note.text, ref, note.id) for question in ABOUT_A_CREDIT)
    if open_refs:
        yield from (Passage(STRAY, text, ref=note_id) for note_id, text in found.strays.items())


def _line(
    credit: Credit, notes: Sequence[Note], labels: Labels, above: bool, reach: Reach | None = None
) -> tuple[Line, bool]:
    """The line, and whether an open adjustment holds it. The note of `reach` speaks of this credit too."""
    disposition: tuple[Disposition, str | None] = (Disposition.UNSTATED, None)
    payee: tuple[Payee, str | None] = (Payee.UNSTATED, None)
    opened_by = None
    for note in notes:
        subject = reach.named if reach and note is reach.note else credit.ref
        said = labels.get(DISPOSITION, note.id, subject)
        if said is not Disposition.UNSTATED:
            disposition = said, note.id
        named = labels.get(PAYEE, note.id, subject)
        if named is not Payee.UNSTATED:
            payee = named, note.id
        adjustment = labels.get(ADJUSTMENT, note.id, subject)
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
    notes = counted(record)
    threshold = rulebook.countersign_above if record.threshold is None else record.threshold
    credits = {credit.ref: credit for credit in record.credits if credit.open}
    found = {ref: _line(each, notes.about[ref], labels, abs(each.amount) > threshold) for ref, each in credits.items()}
    lines = {ref: line for ref, (line, _) in found.items()}
    decision = _decision(lines)
    decision.steps = [_step(ref, *each) for ref, each in found.items()]
    late = [note.id for note in record.notes if note.recorded > record.run_at]
    if late:
        decision.steps.append(f"Recorded after the run, and not counted: {', '.join(late)}.")

    def line_from(ref: str, about: Sequence[Note], reach: Reach | None = None) -> Line:
        return _line(credits[ref], about, labels, lines[ref].needs_countersignature, reach)[0]

    for note_id, doubt in _unplaced(notes, labels):
        held = DispositionCell(value=Disposition.HOLD, source=note_id)
        other = {ref: line.model_copy(update={"disposition": held}) for ref, line in lines.items()}
        decision.warn(doubt.code, doubt.reason, _decision(other))
        if lines:
            decision.doubts.append(doubt)
    for reach in notes.reaches:
        other = dict(lines)
        for ref in reach.others:
            other[ref] = line_from(ref, [n for n in notes.notes if n is reach.note or n in notes.about[ref]], reach)
        if other != lines:
            message = f"What {reach.note.id} says of {reach.named} may be meant for {', '.join(reach.others)} too."
            decision.warn("unlisted_credits", message, _decision(other))
    if any(first.recorded == second.recorded for first, second in itertools.pairwise(notes.notes)):
        # Position says nothing of order, so notes of the same moment are also tried the other way round.
        for ref in lines:
            turned = line_from(ref, sorted(notes.about[ref], key=lambda note: note.recorded, reverse=True)[::-1])
            if turned != lines[ref]:
                message = f"Two notes about {ref} were recorded at the same moment."
                decision.warn("same_moment", message, _decision(lines | {ref: turned}))
    total = sum(abs(credit.amount) for credit in record.credits)
    if record.charges is not None and record.charges > total:
        decision.warn("charges_exceed_credits", f"Charges of {record.charges:,} exceed credits of {total:,}.")
    return decision


def _decision(lines: dict[str, Line]) -> Decision[Answer]:
    action, urgency = _advice(lines)
    return Decision(Answer(lines=lines), action=action, urgency=urgency)


def _unplaced(notes: Counted, labels: Labels) -> Iterator[tuple[str, Doubt]]:
    """Notes that could be about any line. Ruled the other way, each holds them all."""
    for note_id in notes.strays:
        if labels.get(STRAY, note_id) is Stray.STOPS_OR_REDIRECTS:
            reason = f"{note_id} stops or redirects a payout that it does not name."
            yield note_id, Doubt(field="lines", code="unattributed_stop", reason=reason)
    for note_id in notes.unknown:
        reason = f"{note_id} names a credit by no reference that is on the account: a mistyped one?"
        yield note_id, Doubt(field="lines", code="unknown_credit", reason=reason)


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
