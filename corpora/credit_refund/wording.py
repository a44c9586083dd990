"""Finds words for a planned note."""

from datetime import date

from corpora.bank import Bank, Line
from corpora.credit_refund.model import Note, Statement

# The last resort, for a bank with no line about a value.
_PLAIN = {
    (): "Looked at {A}.",
    ("release",): "Release {A} in this run.",
    ("hold",): "Put {A} on hold.",
    ("offset_only",): "{A} is for offset against our charges only.",
    ("retain",): "Retain {A} on the account until its scheduled date.",
    ("student",): "The payee for {A} is the student.",
    ("payer",): "The payee for {A} is the outside payer.",
    ("department",): "The payee for {A} is the funding department.",
    ("open",): "Award adjustment on {A} is open.",
    ("closed",): "Award adjustment on {A} is closed.",
}


def _shape(line: Line) -> list[Statement]:
    return [tuple(sorted(facts.values())) for facts in (line.A, line.B) if facts is not None]


def word(note: Note, earlier_run: date, bank: Bank) -> tuple[str, str | None]:
    """The note's text, and the bank's name for its kind of wording (`joined` if no one line fits)."""
    if note.stray:
        return bank.labelled("stray", note.stray).text, None
    credits, statements = list(note.says), list(note.says.values())
    if line := bank.draw("refund", lambda line: _shape(line) in (statements, statements[::-1])):
        if _shape(line) != statements:
            credits.reverse()
        return line.text.format(A=credits[0], B=credits[-1], earlier=earlier_run), line.kind
    sentences = [
        _sentence(fact, bank).format(A=credit, earlier=earlier_run)
        for credit, statement in note.says.items()
        for fact in _single_facts(statement)
    ]
    return " ".join(sentences), "joined"


def _single_facts(statement: Statement) -> list[Statement]:
    return [(value,) for value in statement] if statement else [statement]


def _sentence(fact: Statement, bank: Bank) -> str:
    # Only plain lines are joined: a correction or a lead-in could be read as undoing its neighbour.
    line = bank.draw("refund", lambda line: line.kind in ("plain", "mention") and _shape(line) == [fact])
    text = line.text if line else _PLAIN[fact]
    return text if text.endswith((".", "!", "?")) else f"{text}."
