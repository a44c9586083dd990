"""An account's answer, readings and tags, from what its notes were planned to say."""

from collections.abc import Iterator
from datetime import timedelta

from corpora.credit_refund.model import QUESTIONS, STOPS, THRESHOLD, Account, stated
from corpora.document import Reading, flagged

Cell = dict[str, str | None]
_JUST = timedelta(hours=1)


def _history(account: Account, credit: str, question: str) -> list[Cell]:
    """The counted statements on one question, oldest first."""
    return [
        {"value": value, "source": note_id}
        for note_id, note in sorted(account.notes.items(), key=lambda item: item[1].at)
        if note.at <= account.run and (value := stated(note.says.get(credit, ()), question))
    ]


def _line(account: Account, credit: str) -> dict[str, Cell]:
    unstated: Cell = {"value": "unstated", "source": None}
    latest = {question: [unstated, *_history(account, credit, question)][-1] for question in QUESTIONS}
    adjustment = latest.pop("adjustment")
    if adjustment["value"] == "open":
        latest["disposition"] = adjustment | {"value": "hold"}
    return latest


def answer(account: Account) -> dict[str, object]:
    return {"lines": {credit.reference: _line(account, credit.reference) for credit in account.open_credits}}


def readings(account: Account, texts: list[str]) -> Iterator[Reading]:
    for note, text in zip(account.notes.values(), texts, strict=True):
        if note.stray:
            yield Reading("stray", text, None, note.stray)
        for credit, statement in sorted(note.says.items()):
            for question in QUESTIONS:
                yield Reading(question, text, credit, stated(statement, question) or "unstated")


def facts(account: Account) -> dict[str, object]:
    return {"run_time": account.run, "note_times": {note_id: note.at for note_id, note in account.notes.items()}}


def tags(account: Account) -> set[str]:
    notes = list(account.notes.values())
    references = [credit.reference for credit in account.open_credits]
    statements = [(note.at - account.run, statement) for note in notes for statement in note.says.values()]
    closings = [offset for offset, statement in statements if "closed" in statement]
    values = {
        question: [[cell["value"] for cell in _history(account, credit, question)] for credit in references]
        for question in QUESTIONS
    }
    cells = values["disposition"] + values["payee"]
    return flagged(
        late_note=any(offset > timedelta() and statement for offset, statement in statements),
        superseded=any(len(set(history)) > 1 for history in cells),
        states_nothing=any(note.says and not any(note.says.values()) for note in notes),
        two_facts=any(len(statement) == 2 for _, statement in statements),
        two_credits=any(len(note.says) == 2 for note in notes),
        names_closed_credit=any(credit not in references for note in notes for credit in note.says),
        adjustment_open=any(history[-1:] == ["open"] for history in values["adjustment"]),
        adjustment_reopened=["open", "closed", "open"] in values["adjustment"],
        adjustment_closed_just_before=any(-_JUST < offset < timedelta() for offset in closings),
        adjustment_closed_at_run=timedelta() in closings,
        adjustment_closed_just_after=any(timedelta() < offset < _JUST for offset in closings),
        admits_nothing=not any(cells + values["adjustment"]),
        notes_out_of_order=notes != sorted(notes, key=lambda note: note.at),
        above_threshold=any(credit.amount > THRESHOLD for credit in account.open_credits),
        charges_exceed_credits=sum(account.charges.values()) > sum(credit.amount for credit in account.credits),
        stray_stop=any(note.stray == STOPS for note in notes),
        review=any(note.stray == STOPS and note.at <= account.run for note in notes),
    )
