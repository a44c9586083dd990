"""What else a table's columns could mean for an option."""

from collections import Counter
from collections.abc import Iterator
from datetime import timedelta

from kitcore.layout import Built, Choice, Column, Finding, Holds, Survey, Way, key, rivalry, unread_column

from .schema import Register

TRIGGER = ("triggering_event", "trigger_status", "trigger_date")
_COUNTED = {"extension_terms", "extension_payment", "extension_notice", "suspension", "triggering_event"}
_STEMS = ("exten", "renew", "suspen", "trigger", "clock", "commenc")
_BASES = frozenset(("grant date", "triggering event"))
_STATED = ("live", "active", "lapsed", "expired", "in force")
_ACTS = [
    f"extension_{name}"
    for name in ("payment", "payment_ref", "payment_date", "notice", "notice_to", "notice_date", "evidence", "recorded")
]
_SHORTEST_TERM = timedelta(days=85)


def statuses(record: Register) -> tuple[str, ...]:
    return (record.register_status or "",)


def guess(survey: Survey) -> dict[str, str]:
    """Only where one column alone fits."""
    has_basis = survey.has("clock_basis") or survey.is_set("clock_basis")
    bases = [each for each in survey.unread if not has_basis and _BASES.issuperset(map(key, each.values))]
    fitting = {"register_status": _statuses(survey), "clock_basis": bases}
    return _guess_grant(survey) | {name: found[0].heading for name, found in fitting.items() if len(found) == 1}


def _statuses(survey: Survey) -> list[Column]:
    """Unread columns that may be the register's own status, without which nothing is escalated."""
    if survey.has("register_status") or survey.is_set("register_status"):
        return []
    words = [each for each in survey.unread if each.holds is Holds.WORDS and not _bears_on_the_count(each)]
    return [each for each in words if any(value.casefold() in _STATED for value in each.texts())]


def _guess_grant(survey: Survey) -> dict[str, str]:
    """With no column named for the grant, the earliest dates in the rows are the likeliest."""
    if survey.has("grant_date", *TRIGGER) or survey.is_set("grant_date"):
        return {}
    dated = [each for each in survey.unread if each.holds is Holds.DATES and each.is_full]
    earliest = min((each for each in dated if each.bounds[0]), key=lambda each: each.bounds[0], default=None)
    return {"grant_date": earliest.heading} if earliest else {}


def check(survey: Survey) -> Iterator[Finding]:
    if not survey.has("grant_date", *TRIGGER):
        survey.missing.append("grant_date")
    has_terms = survey.has("extension_terms", "extension_months", "extension_months_each")
    if survey.has(*_ACTS) and not has_terms:
        survey.missing.append("extension_months")
    grant = survey.column("grant_date")
    if grant and grant.guessed:
        yield from _grant(survey, grant)
    if survey.has(*TRIGGER) and not survey.has("clock_basis") and not survey.is_set("clock_basis"):
        yield _basis()
    for column in _statuses(survey):
        survey.unread.remove(column)
        yield unread_column(column, "register_status", "may be the register's status")
    for column in list(survey.unread):
        if _bears_on_the_count(column) and not (has_terms and _counts_extensions(column)):
            survey.unread.remove(column)
            yield unread_column(column, what="may bear on the count")


def _bears_on_the_count(column: Column) -> bool:
    """A length of time, a date that only some options have, or a heading that speaks of what stops the clock."""
    if column.holds is Holds.TERMS or not _COUNTED.isdisjoint(column.mentions):
        return True
    if any(word.startswith(_STEMS) for word in column.words.split()):
        return True
    is_occasional = column.holds is Holds.DATES and not column.is_full
    return is_occasional and not column.is_bookkeeping and "expir" not in column.words


def _counts_extensions(column: Column) -> bool:
    """Such a count is no evidence of them, but in a file without their terms it shows that something is left out."""
    return column.holds is Holds.NUMBERS and "extensions" in column.words.split()


def _grant(survey: Survey, grant: Column) -> Iterator[Finding]:
    """A date that always lies a term later is the file's own expiry, and bears the guess out."""
    others = survey.alike(grant)
    expiries = [each for each in others if _is_a_term_after(each, grant)]
    if expiries:
        yield from rivalry(grant, [each for each in others if each not in expiries])
        return
    reason = f"{grant.heading!r} was taken for grant_date, for its early dates. Set columns.grant_date in a rulebook."
    yield Finding("guessed_column", reason, lambda _: [Way()])


def _is_a_term_after(column: Column, grant: Column) -> bool:
    """Whole months later, give or take a day, in most rows."""
    fits = Counter(
        end - start > _SHORTEST_TERM and start.day in (end.day, (end + timedelta(days=1)).day)
        for end, start in column.pairs(grant)
    )
    return fits[True] > fits[False]


def _basis() -> Finding:
    def test(built: Built) -> Iterator[Way]:
        if built.record.clock_basis == "triggering_event" and built.record.grant_dates:
            yield Way({"clock_basis": "grant_date"})

    reason = (
        "No column says what the clock runs from, so a row that names an event was counted from that. "
        'Set columns.clock_basis in a rulebook, to "" if that is right.'
    )
    return Finding("guessed_column", reason, test, [Choice("It runs from the event", {"columns": {"clock_basis": ""}})])
