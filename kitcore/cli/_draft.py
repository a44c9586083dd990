"""Writes a survey as a rulebook. A guess is written down to be confirmed, and a choice is left to a person."""

import json
import re
import textwrap
from collections.abc import Iterator, Mapping
from datetime import date, time
from typing import Any

from ..layout import Finding, Survey, candidates, fields_of
from ..types import AnyUseCase, Rulebook
from ._terminal import escaped, one_line

_BARE = re.compile(r"[A-Za-z0-9_-]+")
_CANDIDATES = 6
_IGNORE = "ignore_columns"
_OTHER_KEYS = """\
# Other keys, by example:
#   constants.FIELD = "USD"              the same value in every row
#   translate."Column"."J" = "yes"       what a column's words mean
#   skip_rows."Column" = ["Void"]        rows to leave out
#   only_rows.FIELD."Type" = ["Paid"]    a mapped field is read only in these rows
#   sign.FIELD = "negative"              how its amounts are written"""


def draft(usecase: AnyUseCase, survey: Survey, rulebook: Rulebook, given: Mapping[str, Any], name: str) -> str:
    """`given` is the rulebook that the person started from. All of it is carried over."""
    # A key in the use case's table replaces the whole of the same key above it.
    own = survey.settings | rulebook.model_dump(include=set(Rulebook.model_fields), exclude_defaults=True)
    own = dict(given.get(usecase.name, {})) | own
    others = {key: value for key, value in given.items() if key != usecase.name}
    ignored, mapped = own.pop(_IGNORE, []), own.pop("columns", {})
    blocks = [
        _comment(f"Drafted by `kitcore inspect` from {name}. A line that starts with # has no effect."),
        _lines(others),
        [f"[{_key(usecase.name)}]", *_lines(own)],
        _columns(survey, mapped),
        *(_missing(usecase, survey, field) for field in survey.missing),
        *(_optional(usecase, survey, field) for field in survey.optional),
        *(_choices(finding) for finding in survey.findings if finding.choices),
        _ignored(survey, ignored),
        _spare_fields(usecase, survey),
        [_OTHER_KEYS],
    ]
    return "\n\n".join(filter(None, map("\n".join, blocks))) + "\n"


def _columns(survey: Survey, mapped: Mapping[str, str]) -> Iterator[str]:
    choices = [choice for finding in survey.findings for choice in finding.choices]
    undecided = {field for choice in choices for field in choice.settings.get("columns", ())}
    yield from _lines({"columns": mapped})
    written = {*mapped, *undecided, *survey.missing}
    for column in survey.columns:
        if not column.field or column.field in written or any(map(column.is_named, mapped.values())):
            continue
        written.add(column.field)
        [line] = _lines({"columns": {column.field: column.heading}})
        if not column.pin:
            yield f"# {line}"
        elif column.guessed and survey.missing:  # it has not been weighed against the fields still to come
            yield f"# {line}  # A guess: take the # off to confirm it."
        else:
            yield f"{line}  # A guess: confirm it." if column.guessed else line


def _missing(usecase: AnyUseCase, survey: Survey, field: str) -> Iterator[str]:
    other = ", or give --as-of" if field in survey.timed else ""
    yield from _comment(f"MISSING: {field}. Take the # off one line{other}.")
    yield from _candidates(usecase, survey, field)
    yield f'# constants.{_key(field)} = ""'


def _optional(usecase: AnyUseCase, survey: Survey, field: str) -> list[str]:
    lines = _candidates(usecase, survey, field) if survey.missing else []
    return [*_comment(f"{field} has no column, and can do without."), *lines] if lines else []


def _candidates(usecase: AnyUseCase, survey: Survey, field: str) -> list[str]:
    columns = candidates(usecase, survey, field)[:_CANDIDATES]
    return [f"# {line}" for column in columns for line in _lines({"columns": {field: column.heading}})]


def _choices(finding: Finding) -> Iterator[str]:
    yield from _comment(f"TO CHOOSE: {finding.reason}")
    for meaning, settings in finding.choices:
        if _IGNORE in settings:
            yield from _comment(f"- {meaning}: take the # off {_value(settings[_IGNORE])[1:-1]} in {_IGNORE}, below.")
        else:
            yield from _comment(f"- {meaning}:")
            yield from (f"# {line}" for line in _lines(settings))


def _ignored(survey: Survey, ignored: list[str]) -> Iterator[str]:
    """Nothing is ignored unasked: a column that is harmless today may say "Written off" next week."""
    yield "# These columns are not read. One that is listed here raises no doubt, whatever it comes to hold."
    yield f"{_IGNORE} = ["
    yield from (f"    {_value(heading)}," for heading in ignored)
    spare = {each.heading: each for each in survey.columns if each.heading and not (each.field or each.ignored)}
    for heading, column in spare.items():
        yield f"    # {_value(heading)},  # {'personal details' if column.personal else column.holds}"
    yield "]"


def _spare_fields(usecase: AnyUseCase, survey: Survey) -> list[str]:
    spare = [field for field in fields_of(usecase) if not survey.has(field) and field not in survey.missing]
    return _comment(f"Fields with no column: {', '.join(spare)}.") if spare else []


def _comment(text: str) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap(one_line(text), 116)]


def _lines(settings: Mapping[str, Any], above: str = "") -> Iterator[str]:
    """With dotted keys, so that any line can be taken in or out alone."""
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _lines(value, f"{above}{_key(key)}.")
        else:
            yield f"{above}{_key(key)} = {_value(value)}"


def _key(key: str) -> str:
    return key if _BARE.fullmatch(key) else _value(key)


def _value(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_key(key)} = {_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, str):  # TOML has no escape for half of a character
        value = value.encode(errors="replace").decode()
    return escaped(json.dumps(value, ensure_ascii=False))
