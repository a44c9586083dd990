"""What was made of a meter table's columns, for `kitcore inspect`."""

from collections.abc import Iterator
from itertools import islice

from kitcore.layout import Choice, Column, Finding, Survey
from kitcore.privacy import Secrets
from kitcore.types import Document, DocumentError, Origin

from . import columns, tables
from .builder import Build, code_in
from .cells import flag_of, reading
from .export import Export
from .plan import Plan
from .schema import Rules

_MOST_WORDS, _MOST_DAYS = 20, 2000
_FLAGS = "They are flags. For each ?, put A (actual), E (estimated), M (missing), Q (quarantined) or F (final)"
_LENGTHS = [Choice(f"Intervals are {n} minutes", {"constants": {"interval_minutes": str(n)}}) for n in (15, 30, 60)]
_ZONE = [Choice("The days are those of a zone, such as", {"timezone": "Europe/London"})]
_ORDERS = [Choice("The day comes first", {"date_order": "dmy"}), Choice("The month comes first", {"date_order": "mdy"})]
_CHOICES = {"unclear_length": _LENGTHS, "unclear_day": _ZONE, "mixed_channels": [], "placeholder_value": []}


def survey(doc: Document, rules: Rules, build: Build) -> Survey:
    export = Export(doc, rules)
    found = Survey(missing=tables.missing_fields(export), rulebook=rules)
    if export.readable:
        found.findings += _doubts(export, build)
    for guess in export.guesses:
        ways = [(guess.chosen_as, guess.chosen), (guess.name, guess.rival)]
        choices = [Choice(f"{label!r} holds {name}", {"columns": {name: label}}) for name, label in ways]
        found.findings.append(Finding("guessed_column", guess.reason, choices=choices))
    for plan in export.plans:
        found.columns += _columns(plan, sum(each.field.startswith("interval_value") for each in found.columns))
        found.findings += _unknown_words(plan) if plan in export.readable else ()
        across = [lane.value.label for lane in plan.lanes if lane.value and lane.slot is not None]
        if across:
            found.stated["interval_value"] = f"the {len(across)} columns from {across[0]} to {across[-1]}"
        for name in plan.blocks[0].above.fields:
            found.stated[name] = "the rulebook" if name in rules.constants else "above the table"
        if plan in export.readable and "service_point" not in plan.own and not any(lane.meter for lane in plan.lanes):
            source = "a guess: a code above the table" if plan.blocks[0].above.code else "the file's or sheet's name"
            found.stated.setdefault("service_point", source)
    return found


def _columns(plan: Plan, values_before: int) -> Iterator[Column]:
    lanes = {lane.value: lane for lane in plan.lanes}
    across = {each for lane in plan.lanes if lane.slot is not None for each in (lane.value, *lane.flags)}
    across -= {each for lane in plan.lanes for each in lane.day_flags}
    for each in plan.columns.all:
        if each in across:
            continue
        field, pin = each.role, True
        if field in (columns.IGNORED, columns.WITHHELD, columns.RIVAL, columns.STATUSES):
            field = ""
        elif each in lanes:
            values_before += 1
            field = field if values_before == 1 else f"{field}_{values_before}"
            pin = not (lanes[each].meter or lanes[each].date)
        elif each in plan.registers:
            # Named as the channel, it would lose what follows its code, and so its days would have other ids.
            pin = "channel" not in plan.own and all(code_in(text) == text for text in each.counts)
        elif field == "interval_end":
            pin = each in plan.times
        guessed = bool(field) and not each.is_mapped and each.name != each.role
        path, is_ignored = each.role if field else "", each.role == columns.IGNORED
        yield Column(each.label, list(each.counts), field, guessed, pin, path=path, ignored=is_ignored)


def _unknown_words(plan: Plan) -> Iterator[Finding]:
    unknown: dict[str, list[str]] = {}
    for label, column in dict.fromkeys((lane.label_of(each), each) for lane in plan.lanes for each in lane.flags):
        is_unread = column.role == columns.STATUSES
        for word in column.counts if column.role != "interval_substitute" else ():
            if is_unread or word in column.unsure or not flag_of(word):
                unknown.setdefault(label, []).append(word)
    for label, text in _words_for_values(plan):
        unknown.setdefault(label, []).append(text)
    for label, words in unknown.items():
        harmless = [word for word in dict.fromkeys(words) if len(word) <= 40 and Secrets().mask(word) == word]
        shown = harmless[:_MOST_WORDS]
        choices = [Choice(_FLAGS, {"translate": {label: dict.fromkeys(shown, "?")}})]
        if any(each.label == label and each.role != "interval_value" for each in plan.columns.all):
            choices.append(Choice("It has no bearing on the answer", {"ignore_columns": [label]}))
        yield Finding("unknown_flag", f"{label!r} has words that are not known flags.", choices=choices)


def _words_for_values(plan: Plan) -> Iterator[tuple[str, str]]:
    """Each with its label. They are looked for in the rows, as a column remembers only its first texts."""
    values = [(lane.label_of(lane.value), lane.value.index) for lane in plan.lanes if lane.value]
    for batch in (batch for block in plan.blocks for batch in block.batches()):
        for label, index in values:
            for text in dict.fromkeys(text for text in batch.columns[index] if not text[:1].isdigit()):
                has_value, word = reading(text)
                if word and not has_value and not flag_of(word):
                    yield label, text


def _doubts(export: Export, build: Build) -> Iterator[Finding]:
    """Those that only the reading of its first days shows."""
    try:
        records = list(islice(tables.records(export, build), _MOST_DAYS))
    except DocumentError as error:  # only an open order of day and month stops the whole file
        yield Finding("unread_row", f"{error}.", choices=_ORDERS)
        return
    doubts = {doubt.code: doubt.reason for record in records for doubt in Origin.of(record).doubts}
    yield from (Finding(code, doubts[code], choices=_CHOICES[code]) for code in _CHOICES if code in doubts)
    yield from (Finding("unread_row", f"In {error.place}: {error}.") for error in export.failures.errors())
