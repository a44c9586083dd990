"""What else a table's columns could mean for a promise."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import pairwise

from kitcore.layout import Built, Choice, Column, Finding, Holds, Row, Survey, Way, rivalry
from kitcore.spool import in_order

from .schema import Snapshot

_OWED = frozenset(("balance", "remaining", "outstanding", "due", "owed", "owing", "open", "unpaid"))
# These say no more than the rules work out for themselves.
_OWING = frozenset(
    "promised,promise,promise to pay,ptp,standing,due,not due,not yet due,at risk,overdue,past due,late,broken,missed,"
    "unpaid,partial,part paid,partially paid,partly paid,partially kept".split(",")
)


def statuses(record: Snapshot) -> frozenset[str]:
    """The statuses that agree with the figures."""
    agreeing = set(_OWING)
    if record.credited >= record.promised_amount:
        agreeing |= {"kept", "paid", "paid in full", "settled", "closed", "complete", "completed", "fulfilled"}
    if record.dispute_flag:
        agreeing |= {"disputed", "in dispute", "dispute"}
    if record.renegotiated:
        agreeing.add("renegotiated")
    return frozenset(agreeing)


def check(survey: Survey) -> Iterator[Finding]:
    promised, due, credited = map(survey.column, ("promised_amount", "promised_by", "credited"))
    if counts_down(survey):
        survey.missing = [name for name in survey.missing if name != "credited"]
        survey.stated["credited"] = "the promised amount less what is outstanding"
    if due and not survey.is_set("promised_by"):
        yield from _dates(survey, due)
    if promised and credited and (promised.guessed or credited.guessed):
        # What is left of the promise bears out both columns.
        amounts = [each for each in survey.alike(promised) if not _is_difference(each, promised, credited)]
        if promised.guessed:
            yield from rivalry(promised, [each for each in amounts if "promised_amount" not in each.names])
        if credited.guessed:
            yield from _paid(promised, credited, amounts)
    elif promised and promised.guessed:
        yield from rivalry(promised, survey.alike(promised))
    if credited and survey.has("id") and "credited" not in survey.rulebook.combine:
        yield from _row_for_each_payment(credited)
    yield from _note_date(survey)


def counts_down(survey: Survey) -> bool:
    """Whether the rulebook has the cash worked out from what is still owed."""
    if survey.column("credited") or "credited" in survey.rulebook.constants:
        return False
    return survey.has("outstanding") and survey.is_set("outstanding")


def _is_difference(column: Column, whole: Column, part: Column) -> bool:
    figures = ((column.figure(row), whole.figure(row), part.figure(row)) for row in column.rows)
    return all(
        left in (total - paid, max(total - paid, 0)) for left, total, paid in figures if _known(left, total, paid)
    )


def _known(*figures: object) -> bool:
    return all(isinstance(figure, Decimal) for figure in figures)


def _dates(survey: Survey, due: Column) -> Iterator[Finding]:
    """The column may be the invoice's due date, or the day on which the promise was made. The promise falls later."""
    if due.holds is not Holds.DATES or due.words in ("promised by", "pay by"):
        return
    run = survey.column("run_at")
    looks_ahead = run is not None and run.holds is Holds.DATES and any(day > today for day, today in due.pairs(run))
    if due.guessed or not looks_ahead:
        others = [each for each in survey.alike(due) if "promised_by" not in each.names]
        yield from rivalry(due, [each for each in others if any(own > day for own, day in each.pairs(due))])


def _paid(promised: Column, paid: Column, amounts: Sequence[Column]) -> Iterator[Finding]:
    """Beside an invoice's total or balance, "Paid" may count cash from before the promise."""
    if not amounts:
        return
    owed = next(
        (each for each in amounts if any(_is_difference(each, t, paid) for t in amounts if t is not each)), None
    )
    owed = owed or next((each for each in amounts if not _OWED.isdisjoint(each.words.split())), None)
    smaller = [each for each in amounts if any(own < total for own, total in each.pairs(promised))]
    yield from rivalry(paid, [each for each in smaller if each is not owed and "credited" not in each.names])

    def test(built: Built) -> Iterator[Way]:
        row, record = built.rows[0], built.record
        left = owed.figure(row) if owed else None
        if left is not None:
            credited = max(record.promised_amount - left, 0)
        elif record.credited > record.promised_amount or any(_differs(each, row, record) for each in amounts):
            credited = 0
        else:
            return
        if credited < record.credited:
            yield Way({"credited": str(credited)})

    choices = [Choice("It counts only cash against the promise", {"columns": {"credited": paid.heading}})]
    if owed:
        meaning = f"It counts earlier cash too, and {owed.heading!r} is what is still owed on the promise"
        choices.append(Choice(meaning, {"columns": {"credited": "", "outstanding": owed.heading}}))
    reason = (
        f"{paid.heading!r} was taken for credited, but may count cash from before the promise. In a rulebook, set "
        'columns.credited to it, or to "" with columns.outstanding set to what is still owed.'
    )
    yield Finding("guessed_column", reason, test, choices)


def _differs(column: Column, row: Row, record: Snapshot) -> bool:
    return column.figure(row) not in (None, 0, record.promised_amount)


def _row_for_each_payment(credited: Column) -> Iterator[Finding]:
    runs = in_order(((row.get("id").casefold(), row.get("run_at")) for row in credited.rows), key=tuple)
    if all(one != other for one, other in pairwise(runs)):
        return

    def test(built: Built) -> Iterator[Way]:
        rows = sum(map(credited.says, built.rows))
        if rows > 1 and built.record.credited:
            yield Way({"credited": str(rows * built.record.credited)})

    reason = (
        f"A promise has several rows, so {credited.heading!r} may be one payment in each, or the total repeated. "
        'In a rulebook, set combine.credited to "sum" or "same".'
    )
    choices = [
        Choice("Each row is one payment", {"combine": {"credited": "sum"}}),
        Choice("Each row repeats the total", {"combine": {"credited": "same"}}),
    ]
    yield Finding("several_rows", reason, test, choices)


def _note_date(survey: Survey) -> Iterator[Finding]:
    """Such a date is not trusted to leave a note out, so the note is read, and doubted if it changes the answer."""
    column = survey.column("note_date")

    def test(built: Built) -> Iterator[Way]:
        notes, row = built.record.notes, built.rows[0]
        if column and column.says(row) and notes and len(built.rows) == 1 and notes[0].on != column.figure(row):
            yield Way({"notes": []}, column.quote(row))

    if column and may_date_the_promise(column):
        choices = [
            Choice("It is the date of the note", {"columns": {"note_date": column.heading}}),
            Choice("It is not, and each note is its row's run's", {"columns": {"note_date": ""}}),
        ]
        reason = (
            f"{column.heading!r} may date the note, or else the promise or the invoice, so a note was read whatever "
            'its date. In a rulebook, set columns.note_date to it, or to "".'
        )
        yield Finding("guessed_column", reason, test, choices)


def may_date_the_promise(column: Column) -> bool:
    """In a promise's own row, a column such as "Created" need not be the date of its note."""
    is_of_a_call = not {"call", "contact", "time", "timestamp"}.isdisjoint(column.words.split())
    return column.guessed and not is_of_a_call and any(plan.main for plan in column.at)
