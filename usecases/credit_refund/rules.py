"""Time, precedence and the open-adjustment rule."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from kitcore.types import Decision, Doubt, Labels, Passage, Question, Urgency

from .questions import ABOUT_A_CREDIT, ADJUSTMENT, DISPOSITION, PAYEE, STRAY, Adjustment, Stray
from .reach import Counted, Reach, counted
from .schema import Account, Answer, Credit, Disposition, DispositionCell, Line, Note, Payee, PayeeCell, Rules


class _Word(NamedTuple):
    label: Any
    note_id: str | None = None


# By question, the latest note that says anything of a credit.
_Words = dict[Question[Any], _Word]


def ask(record: Account) -> Iterator[Passage]:
    found = counted(record)
    open_refs = [credit.ref for credit in record.credits if credit.open]
    for ref in open_refs:
        for note in found.about[ref]:
            yield from (Passage(question, note.text, ref, note.id) for question in ABOUT_A_CREDIT)
    if open_refs:
        yield from (Passage(STRAY, text, ref=note_id) for note_id, text in found.strays.items())


def _last_words(ref: str, notes: Sequence[Note], labels: Labels) -> _Words:
    words: _Words = {}
    for question in ABOUT_A_CREDIT:
        for note in reversed(notes):
            label = labels.get(question, note.id, ref)
            if label is not question.neutral:
                words[question] = _Word(label, note.id)
                break
    return words


def _is_adjusting(words: _Words) -> bool:
    return ADJUSTMENT in words and words[ADJUSTMENT].label is Adjustment.OPEN


def _line(credit: Credit, words: _Words, threshold: Decimal) -> Line:
    disposition = words.get(DISPOSITION) or _Word(Disposition.UNSTATED)
    payee = words.get(PAYEE) or _Word(Payee.UNSTATED)
    if _is_adjusting(words):
        disposition = _Word(Disposition.HOLD, words[ADJUSTMENT].note_id)
    return Line(
        disposition=DispositionCell(value=disposition.label, source=disposition.note_id),
        payee=PayeeCell(value=payee.label, source=payee.note_id),
        amount=credit.amount,
        needs_countersignature=abs(credit.amount) > threshold,
    )


def _if_reached(reach: Reach, words: _Words, notes: Counted, labels: Labels) -> _Words:
    """A credit's last words, if the note of `reach` speaks of it too."""
    position = notes.order[reach.note.id]
    later = {
        question: word for question, word in words.items() if word.note_id and notes.order[word.note_id] > position
    }
    return words | _last_words(reach.named, [reach.note], labels) | later


def decide(record: Account, labels: Labels, rulebook: Rules, carried: None) -> Decision[Answer]:
    notes = counted(record)
    threshold = rulebook.countersign_above if record.threshold is None else record.threshold
    credits = {credit.ref: credit for credit in record.credits if credit.open}
    words = {ref: _last_words(ref, notes.about[ref], labels) for ref in credits}
    lines = {ref: _line(credit, words[ref], threshold) for ref, credit in credits.items()}
    decision = _decision(lines)
    decision.steps = [_step(ref, line, _is_adjusting(words[ref])) for ref, line in lines.items()]
    if notes.late:
        decision.steps.append(f"Recorded after the run, and not counted: {', '.join(notes.late)}.")

    def line_from(ref: str, other_words: _Words) -> Line:
        return lines[ref] if other_words == words[ref] else _line(credits[ref], other_words, threshold)

    for note_id, doubt in _unplaced(notes, labels):
        held = DispositionCell(value=Disposition.HOLD, source=note_id)
        other = {ref: line.model_copy(update={"disposition": held}) for ref, line in lines.items()}
        decision.warn(doubt.code, doubt.reason, _decision(other))
        if lines:
            decision.doubts.append(doubt)
    for reach in notes.reaches:
        other = lines | {ref: line_from(ref, _if_reached(reach, words[ref], notes, labels)) for ref in reach.others}
        if other != lines:
            message = f"What {reach.note.id} says of {reach.named} may be meant for {', '.join(reach.others)} too."
            decision.warn("unlisted_credits", message, _decision(other))
    if notes.has_ties:
        # Position says nothing of order, so notes of the same moment are also tried the other way round.
        for ref in lines:
            about = sorted(notes.about[ref], key=lambda note: note.recorded, reverse=True)[::-1]
            turned = line_from(ref, _last_words(ref, about, labels))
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
