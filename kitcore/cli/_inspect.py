"""`kitcore inspect`: what is made of an export's columns, before anything is acted on."""

import asyncio
import shlex
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from .. import registry
from .._kit import read_many
from .._options import as_moment
from ..formats import Loader
from ..layout import Column, Survey, UseCaseParser, candidates, likeness
from ..privacy import MASK, Secrets, collect
from ..rulebooks import rulebooks
from ..types import AnyUseCase, ConfigError, Document, DocumentError, Result, Rulebook, read_toml
from ._draft import draft
from ._flags import flag
from ._table import print_worklist
from ._terminal import console, counted, one_line, say

_VALUES, _LONGEST_VALUE, _CANDIDATES = 3, 32, 6
_RESULTS_SHOWN, _RESULTS_COUNTED = 3, 200
_MOST_COLUMNS, _MOST_PEOPLE = 60, 5000
_SOME_LIKENESS = 3


def inspect(
    file: Annotated[Path, Argument(metavar="FILE", help="An export: CSV, a workbook or JSON.", readable=False)],
    usecase: Annotated[str | None, flag("NAME|FILE", "A use case's name or .py file. Default: the likeliest.")] = None,
    rulebook: Annotated[Path | None, flag("FILE", "The rulebook to try, or to start from.")] = None,
    as_of: Annotated[str | None, flag("WHEN", "Count against this date or time, or `now`.")] = None,
    encoding: Annotated[str | None, flag("NAME", "The file's encoding, in place of detecting it.")] = None,
    save: Annotated[Path | None, flag("RULEBOOK", "Write a new rulebook to confirm or edit.")] = None,
) -> int:
    """Show which column is read as which field, and draft a rulebook. Nothing is sent or stored."""
    if save and (save.exists() or save.is_symlink()):
        raise ConfigError(f"{save} exists already. Name a new file; --rulebook {save} carries its settings over.")
    chosen = registry.chosen(usecase)
    books = rulebooks([*registry.installed().values(), *chosen], rulebook)
    try:
        doc = Loader(as_of=as_moment(as_of), encoding=encoding).load(file, str(file))
    except DocumentError as error:
        raise ConfigError(f"{file}: {error}") from None
    if not doc.tables:
        raise ConfigError(f"{file} holds no table, so it has no columns to inspect. Use `kitcore read`.")

    recognised = _recognised(doc, chosen, books)
    case = recognised or _likeliest(doc, books)
    if case is None:
        _show_unknown(doc, books)
        return 1
    survey = _survey(case, doc, books[case.name])
    how = "" if recognised else " is the likeliest use case, but it is not recognised; --usecase names another"
    say(f"{file}: {case.name}{how}.")
    _show(case, survey, books[case.name])

    results: list[Result] = []
    if not survey.missing:
        results = asyncio.run(_first_results(doc, usecase=case, rulebook=rulebook))
        _show_results(results)
    if save:
        text = draft(case, survey, books[case.name], read_toml(rulebook) if rulebook else {}, file.name)
        with save.open("x", encoding="utf-8") as out:
            out.write(text)
        command = ["kitcore", "read", str(file), "--usecase", usecase or case.name, "--rulebook", str(save)]
        command += ["--as-of", as_of] if as_of else []
        print()
        say(f"Written to {save}. Confirm or edit it, then: {shlex.join(command)}")
    elif survey.missing or survey.findings:
        print("\nTo settle these, add --save RULEBOOK.toml and edit that file.")
    # With --save, what is missing is the expected start and no failure.
    return int(not save and (bool(survey.missing) or any(result.status == "failed" for result in results)))


def _recognised(doc: Document, chosen: Sequence[AnyUseCase], books: Mapping[str, Rulebook]) -> AnyUseCase | None:
    with suppress(DocumentError):  # it could be several
        return UseCaseParser(chosen or list(registry.installed().values()), books, forced=bool(chosen)).usecase_of(doc)
    return None


def _likeliest(doc: Document, books: Mapping[str, Rulebook]) -> AnyUseCase | None:
    """By the names of its columns. Where those say too little, it is one that lacks no field, or none."""
    usecases = list(registry.installed().values())
    points = {each.name: likeness(each, doc) for each in usecases}
    mapped = [each for each in usecases if books[each.name].columns]
    if len(mapped) == 1:
        return mapped[0]
    best = max(points.values())
    has_a_favourite = best >= _SOME_LIKENESS and list(points.values()).count(best) == 1
    for usecase in sorted(usecases, key=lambda each: -points[each.name]):
        survey = _survey(usecase, doc, books[usecase.name])
        is_like = has_a_favourite and points[usecase.name] == best
        if survey.columns and (is_like or not survey.missing):
            return usecase
    return None


def _show_unknown(doc: Document, books: Mapping[str, Rulebook]) -> None:
    usecases = registry.installed()
    say(f"{doc.source}: its columns point to no use case.")
    columns = max((_survey(each, doc, books[each.name]).columns for each in usecases.values()), key=len)
    secrets = _secrets(columns)
    rows = [(each.heading, str(each.holds), _values(each, secrets)) for each in columns if each.heading or each.values]
    _table(("Column", "Holds", "Values"), rows)
    print(f"\nName one with --usecase: {', '.join(usecases)}, or a .py file of your own.")


def _secrets(columns: Sequence[Column]) -> Secrets:
    people = ((each.heading, value) for each in columns if each.personal for value in each.values)
    return collect(islice(people, _MOST_PEOPLE))


def _survey(usecase: AnyUseCase, doc: Document, rulebook: Rulebook) -> Survey:
    try:
        return usecase.survey(doc, rulebook)
    except DocumentError as error:
        raise ConfigError(f"{doc.source}: {error}") from None


def _show(usecase: AnyUseCase, survey: Survey, rulebook: Rulebook) -> None:
    secrets = _secrets(survey.columns)
    read = [each for each in survey.columns if each.field]
    spare = [each for each in survey.columns if not each.field and (each.heading or each.values)]

    rows = [(each.field, each.heading, _how(each, rulebook), _values(each, secrets)) for each in read]
    rows += [(name, "", source, "") for name, source in survey.stated.items()]
    _table(("Field", "Column", "Found by", "Values"), rows)
    ignored = [(each.heading, str(each.holds), _values(each, secrets)) for each in spare if not each.personal]
    _table(("Ignored", "Holds", "Values"), ignored)
    print()
    for paragraph in _remarks(usecase, survey):
        print(textwrap.fill(one_line(paragraph), min(console().width, 120), subsequent_indent="  "))


def _remarks(usecase: AnyUseCase, survey: Survey) -> Iterator[str]:
    withheld = [each.heading for each in survey.columns if each.personal and each.field != "id"]
    if withheld:
        yield f"Withheld: {', '.join(withheld)}. Their values are never sent, and are masked in notes."
    if survey.skipped:
        yield f"Left out by the rulebook: {counted(survey.skipped, 'row')}."
    for name in survey.missing:
        could = [each.heading for each in candidates(usecase, survey, name)[:_CANDIDATES]]
        ways = [f"It could be: {', '.join(could)}."] if could else []
        if name in survey.timed:
            ways.append("--as-of can give it.")
        yield f"Missing: {name}. {' '.join(ways)}"
    for finding in survey.findings:
        yield f"Check ({finding.code}): {finding.reason}"


def _how(column: Column, rulebook: Rulebook) -> str:
    if column.guessed:
        return "a guess"
    return "the rulebook" if any(map(column.is_named, rulebook.columns.values())) else "its name"


def _values(column: Column, secrets: Secrets) -> str:
    if column.personal and column.field != "id":
        return MASK
    shown = [secrets.mask(" ".join(value.split())) for value in column.values[:_VALUES]]
    return " | ".join(text if len(text) <= _LONGEST_VALUE else f"{text[: _LONGEST_VALUE - 3]}..." for text in shown)


def _table(titles: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    from rich.table import Table

    if not rows:
        return
    table = Table(box=None, pad_edge=False)
    for title in titles:
        table.add_column(title, overflow="fold")
    for row in rows[:_MOST_COLUMNS]:
        table.add_row(*map(one_line, row))
    print()
    console().print(table)
    if len(rows) > _MOST_COLUMNS:
        print(f"and {len(rows) - _MOST_COLUMNS:,} more")


async def _first_results(doc: Document, **options: Any) -> list[Result]:
    """By the embedded reader, whatever KITCORE_MODEL says, so that a look at a file costs and discloses nothing."""
    found = []
    async with read_many([doc], model="embedded", **options) as results:
        async for result in results:
            found.append(result)
            if len(found) == _RESULTS_COUNTED:
                break
    return found


def _show_results(results: Sequence[Result]) -> None:
    statuses = ", ".join(f"{count} {status}" for status, count in Counter(each.status for each in results).items())
    print(f"\nThe first {counted(len(results), 'result')}: {statuses}.")
    # One of each status, before any second.
    firsts = {each.status: each for each in reversed(results)}
    rest = [each for each in results if each is not firsts[each.status]]
    print_worklist([*firsts.values(), *rest][:_RESULTS_SHOWN])
