"""What else a table's columns could mean for an account. A ledger lists charges among its credits."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from kitcore.layout import Built, Choice, Column, Finding, Holds, Survey, Way, ignoring, rivalry, unread_column

from .schema import Account

_MOST_KINDS = 6
_KIND = frozenset(("type", "kind", "category", "class", "ind", "indicator", "dr", "dc", "debit"))


def statuses(record: Account) -> tuple[str, ...]:
    return ("disbursed", "unapplied", "enrolled", "registered")


def check(survey: Survey) -> Iterator[Finding]:
    ref, amount = survey.column("credit_ref"), survey.column("credit_amount")
    if ref and ref.holds is Holds.AMOUNTS and not survey.is_set("credit_ref"):
        survey.missing.insert(0, "credit_ref")  # a ledger's "Credit" is the amount, beside its "Debit"
    if amount:
        yield from _amounts(survey, amount)
    if ref and amount and "credit" not in ref.words and sign_of(survey) is None:
        yield from _kinds(survey, amount)
    if not survey.has("id") and not survey.is_set("id"):
        yield from _owners(survey)
    note = survey.column("note_text")
    if note and not survey.is_set("note_recorded"):
        yield from _times(survey, note)


def sign_of(survey: Survey) -> int | None:
    """What to multiply an amount by, if its sign is what tells a credit from a charge."""
    amount = survey.column("credit_amount")
    if amount is None or amount.holds not in (Holds.AMOUNTS, Holds.NUMBERS):
        return None
    if any(map(amount.is_named, survey.rulebook.sign)):
        return 1  # the cells have been turned already
    least, greatest = amount.bounds
    return -1 if least < 0 and greatest <= 0 else None


def _amounts(survey: Survey, amount: Column) -> Iterator[Finding]:
    if amount.guessed:
        yield from rivalry(amount, survey.alike(amount))
    if amount.holds not in (Holds.AMOUNTS, Holds.NUMBERS) or sign_of(survey) is not None:
        return
    least, greatest = amount.bounds
    if least < 0 < greatest:
        reason = (
            f"{amount.heading!r} holds amounts of both signs, so some may be charges. In a rulebook, set "
            'sign.credit_amount to "negative" or "positive", whichever the credits are.'
        )
        choices = [
            Choice(f"The {sign} amounts are the credits", {"sign": {"credit_amount": sign}})
            for sign in ("negative", "positive")
        ]
        yield Finding("mixed_signs", reason, _if_any_credit, choices)


def _if_any_credit(built: Built) -> Iterator[Way]:
    if any(credit.open for credit in built.record.credits):
        yield Way()


def _kinds(survey: Survey, amount: Column) -> Iterator[Finding]:
    """Nothing calls these rows credits, and a column sorts them into a few kinds."""
    for column in survey.beside(amount, Holds.WORDS):
        is_code = all(len(value) <= 2 for value in column.values)
        is_kind = is_code or not _KIND.isdisjoint(column.words.split())
        if is_kind and 1 < len(column.values) <= _MOST_KINDS and not survey.filters(column):
            reason = (
                f"{column.heading!r} sorts the rows into kinds, and some may be charges. In a rulebook, "
                "leave those out with skip_rows, or add it to ignore_columns."
            )
            skip = Choice("Keep in this list only the charges", {"skip_rows": {column.heading: column.values}})
            yield Finding("unread_column", reason, _if_any_credit, [skip, ignoring(column)])


def _owners(survey: Survey) -> Iterator[Finding]:
    """With no column for the account, the file is one account's. Several names or numbers say otherwise."""
    spare = [each for each in survey.columns if each.values and not each.ignored and each.field in ("", "student")]
    names = [each for each in spare if each.personal]
    numbers = [each for each in spare if each.holds in (Holds.IDENTIFIERS, Holds.NUMBERS)]
    several = [each for each in names or numbers if len(each.values) > 1]
    if several:
        yield unread_column(several[0], "id", "may tell one account from another")


def _times(survey: Survey, note: Column) -> Iterator[Finding]:
    recorded = survey.column("note_recorded")
    if recorded:
        if recorded.guessed:
            yield from rivalry(recorded, survey.beside(recorded, Holds.DATES))
        return
    for column in survey.beside(note, Holds.DATES):
        finding = unread_column(column, "note_recorded", "may hold the times of the notes")
        yield replace(finding, test=partial(_if_timed, note=note, dates=column))


def _if_timed(built: Built, note: Column, dates: Column) -> Iterator[Way]:
    """Notes with no time count as written at the run, in the order of their rows."""
    days = [dates.figure(row) for row in built.rows if note.says(row) and dates.says(row)]
    if None in days or days != sorted(days) or any(day >= built.record.run_at.date() for day in days):
        yield Way()
