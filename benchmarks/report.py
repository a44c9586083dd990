"""`python -m benchmarks.report [--check]`: the tables of docs/results.md, and the detail behind them."""

import argparse
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import from_json

import corpora
import kitcore
from kitcore.evaluation import Rate

from . import chart, intents, records, tables
from .compare import paired
from .corpus import ROOT
from .floors import FLOORS
from .graders import ERRORS, HEADLINE
from .published import LOCAL
from .records import Part, Run
from .runner import at_card, bill, grade
from .scoring import differences
from .targets import ALL, COST_PARTS, INTENT_LEVELS, LEVELS, REFERENCE, REFERENCE_COST, TARGETS, WEEK_LEVELS, Target

PAGE = ROOT / "docs" / "results.md"
DETAIL = "detail.md"
MODELS = (*LOCAL, *COST_PARTS)
_OVERALL = ["Wholly right", "To review", "Wrong with `ok`"]
_FLOORS = tuple(f"floor-{name}" for name in FLOORS)
_BLOCK = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_NOTHING = "Not recorded."
Runs = Mapping[str, Run]


def _markdown(table: tables.Table) -> str:
    header, *rows = table
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)) if rows else _NOTHING


def _parts(runs: Runs, names: Sequence[str], usecase: str) -> dict[str, Part]:
    return {n: runs[n].record.usecases[usecase] for n in names if n in runs and usecase in runs[n].record.usecases}


def _judged(rate: Rate | None, figure: str, level: float | None) -> str:
    if rate is None or level is None:
        return str(rate or _NOTHING)
    return f"{rate}; aim {level}%: {'met' if Target(ALL, figure, level).met(rate) else '**not met**'}"


def _overall(run: Run) -> list[Rate | None]:
    return [Target(ALL, figure, 0).measured(run.record.usecases) for figure in tables.OVERALL]


def _fresh(runs: Runs) -> str:
    table = [["Reader", *_OVERALL]]
    for name in (*LOCAL, "floor-keywords"):
        if f"{name}-fresh" in runs:
            levels = LEVELS.get(name, [None] * 3)
            table.append([name, *map(_judged, _overall(runs[f"{name}-fresh"]), tables.OVERALL, levels)])
    by_usecase = [["Use case", "Reader", *_OVERALL]]
    for usecase in corpora.USECASES:
        for name, part in _parts(runs, [f"{name}-fresh" for name in LOCAL], usecase).items():
            rates = [tables.brief(part.figures[figure]) for figure in tables.OVERALL]
            by_usecase.append([usecase, name.removesuffix("-fresh"), *rates])
    return f"{_markdown(table)}\n\n{_markdown(by_usecase)}"


def _week(results: Path) -> str:
    path = results / "week.json"
    readers = from_json(path.read_bytes())["readers"] if path.exists() else {}
    table = [["Reader", "Right", "Unsure", "Wrong and sure"]]
    for name, figures in readers.items():
        rates = [Rate(**figures[figure]) for figure in tables.OVERALL]
        table.append([name, *map(_judged, rates, tables.OVERALL, WEEK_LEVELS.get(name, [None] * 3))])
    return _markdown(table)


def _intents(results: Path) -> dict[str, str]:
    path = results / intents.FILE
    tasks = intents.Intents.model_validate_json(path.read_bytes()).tasks if path.exists() else {}
    accuracy = [["Examples", "Embedded: right", "Encoder: right", "Encoder: unsure", "Wrong among its sure"]]
    certificates = [["Examples", "Sample", *(f"{rate:.0%}: automated (given, false)" for rate in intents.RATES)]]
    notes = []
    for task, readers in tasks.items():
        own = readers["encoder"]
        linear = f"{readers['embedded'].right.share:.1%}" if "embedded" in readers else "-"
        right = _judged(own.right, "documents", INTENT_LEVELS.get(task))
        accuracy.append([task, linear, right, f"{own.unsure.share:.1%}", tables.brief(own.wrong_among_sure)])
        cells = [f"{each.automated:.0%} ({each.given}, {each.false})" for each in own.certificates.values()]
        certificates.append([task, f"{own.sample_size:,}", *cells])
        if own.out_of_scope_sure:
            taken = "; ".join(f"{name} {scores.out_of_scope_sure}" for name, scores in readers.items())
            notes.append(f"CLINC150's out-of-scope messages, with no example of them, taken as sure: {taken}.")
    return {"intents": "\n\n".join([_markdown(accuracy), *notes]), "certificates": _markdown(certificates)}


def _targets(runs: Runs, targets: Sequence[Target], columns: Mapping[str, str]) -> str:
    table, verdicts = [["Use case", "Figure", "Level", *columns]], []
    for target in targets:
        rates = [target.measured(runs[name].record.usecases) if name in runs else None for name in columns.values()]
        verdicts.append(all(rate and target.met(rate) for rate in rates))
        cells = [f"{rate}: {'met' if target.met(rate) else '**not met**'}" if rate else _NOTHING for rate in rates]
        table.append([target.usecase, target.figure, str(target), *cells])
    return f"{sum(verdicts)} of these {len(verdicts)} levels are met in every column.\n\n{_markdown(table)}"


def _cost(runs: Runs) -> str:
    table = [["Run", *_OVERALL, "Calls", "Tokens in + out", "At the rate card", f"Of ${REFERENCE_COST}"]]
    for name in MODELS:
        parts = runs[name].record.usecases if name in runs else {}
        if len(parts) < len(corpora.USECASES) or runs[name].record.settings.limit:
            continue
        sums = {key: _sum([getattr(part.usage, key) for part in parts.values()]) for key in records.Bill.model_fields}
        tokens = " + ".join(tables.number(sums[f"{side}_tokens"]) for side in ("input", "output"))
        cost = sums["reference_cost"]
        share = _share(cost, COST_PARTS.get(name))
        spent = [tables.number(sums["calls"]), tokens, tables.dollars(cost), share]
        table.append([name, *map(tables.brief, _overall(runs[name])), *spent])
    stale = [f"`{name}`" for name, run in runs.items() if any(p.stale for p in run.record.usecases.values())]
    if not stale:
        return _markdown(table)
    warning = f"The instructions or examples have changed since the replies of {', '.join(stale)} were recorded."
    return f"{_markdown(table)}\n\n{warning}"


def _share(cost: Decimal | None, part: int | None) -> str:
    if cost is None or part is None:
        return "-"
    verdict = "met" if cost <= REFERENCE_COST / part else "**not met**"
    return f"{cost / REFERENCE_COST:.1%}; aim {1 / part:.0%}: {verdict}"


def _sum(values: Sequence[Any]) -> Any:
    return None if None in values else sum(values)


def _against_floors(runs: Runs, usecase: str) -> Iterator[str]:
    floors = _parts(runs, _FLOORS, usecase)
    ours = _parts(runs, ["embedded"], usecase).get("embedded")
    if not floors or not ours:
        return
    verdicts: dict[str, list[str]] = {"beats": [], "ties": []}
    for figure, rate in ours.figures.items():
        # A floor that never abstains, or never answers, scores a perfect zero on some error without being any use.
        if figure in ERRORS or figure.endswith(("slice", "among ok")):
            continue
        best = max(part.figures[figure].share for part in floors.values() if figure in part.figures)
        if best >= rate.share:
            verdicts["beats" if best > rate.share else "ties"].append(f"`{figure}`")
    said = [f"A floor {verb} the embedded reader on {', '.join(found)}." for verb, found in verdicts.items() if found]
    yield " ".join(said) or "No floor ties or beats the embedded reader on any field."
    best_floor = max(floors, key=lambda name: floors[name].figures["documents"].share)
    yield f"Against the best floor, `{best_floor}`, on whole documents:"
    table = [["Run", "Documents", "Only it is right", "Only the floor is right", "Ahead", "Exact McNemar p"]]
    for name in _parts(runs, MODELS, usecase):
        test = paired(runs[name].rows, runs[best_floor].rows, usecase)
        ahead = name if test.only_a > test.only_b else "the floor"
        if test.only_a == test.only_b:
            ahead = "a tie"
        table.append([name, *map(str, test[:3]), "identical answers" if test.identical else ahead, f"{test.p:.2g}"])
    yield _markdown(table)


def _usecase(runs: Runs, usecase: str) -> str:
    parts = _parts(runs, (*MODELS, *_FLOORS), usecase)
    every = _markdown(tables.by_column("Figure", {name: part.figures for name, part in parts.items()}))
    bills = _markdown(tables.bills(parts))
    details = f"<details><summary>Every figure, and the bills</summary>\n\n{every}\n\n{bills}\n\n</details>"
    return "\n\n".join([_markdown(tables.summary(usecase, parts)), *_against_floors(runs, usecase), details])


def _injection(runs: Runs) -> str:
    parts = runs["embedded-injection"].record.usecases if "embedded-injection" in runs else {}
    return (
        _markdown(tables.by_column("Figure", {name: part.figures for name, part in parts.items()}))
        if parts
        else _NOTHING
    )


def _cadence(results: Path) -> str:
    path = results / "cadence.json"
    if not path.exists():
        return _NOTHING
    found = TypeAdapter(dict[str, int | dict[str, dict[str, Rate]]]).validate_json(path.read_bytes())
    return "\n\n".join(_markdown(tables.by_row(name, rows)) for name, rows in found.items() if isinstance(rows, dict))


def _points(runs: Runs, usecase: str) -> Iterator[chart.Point]:
    floors, figure = _parts(runs, _FLOORS, usecase).values(), HEADLINE[usecase]
    best = {"best floor": max(floors, key=lambda part: part.figures[figure].share)} if floors else {}
    for name, part in (best | _parts(runs, MODELS, usecase)).items():
        if part.usage.reference_cost is not None:
            rate, cost = part.figures[figure], 1000 * float(part.usage.reference_cost) / part.figures["documents"].of
            sample = " (sample)" if name in runs and runs[name].record.settings.limit else ""
            yield chart.Point(name + sample, cost, rate.share, (rate.low, rate.high))
    share, *tokens = REFERENCE[usecase]
    yield chart.Point("reference kit (other corpus)", 1000 * float(at_card(*tokens) or Decimal(0)), share)


def render(runs: Runs, results: Path, page: Path) -> dict[Path, str]:
    short = {"fresh": _fresh(runs), "week": _week(results), "cost": _cost(runs), **_intents(results)}
    detail = {
        "targets": _targets(runs, TARGETS, {"Embedded": "embedded-fresh", "Encoder": "encoder-fresh"}),
        **{usecase: _usecase(runs, usecase) for usecase in corpora.USECASES},
        "injection": _injection(runs),
        "cadence": _cadence(results),
    }
    panels = {f"{usecase}: {figure}": list(_points(runs, usecase)) for usecase, figure in HEADLINE.items()}
    return {
        page: _filled(page, short),
        results / DETAIL: _filled(results / DETAIL, detail),
        results / "chart.svg": chart.draw(panels),
    }


def _filled(page: Path, blocks: Mapping[str, str]) -> str:
    text = page.read_text(encoding="utf-8")
    missing = blocks.keys() - {match[2] for match in _BLOCK.finditer(text)}
    if missing:
        raise kitcore.ConfigError(f"{page} has lost its `<!-- generated: {min(missing)} -->` block. Put it back.")
    return _BLOCK.sub(lambda m: f"{m[1]}{blocks[m[2]]}\n{m[3]}" if m[2] in blocks else m[0], text)


def _unsupported(run: Run, folder: Path) -> Iterator[str]:
    """Where a record's figures are not those of its own documents and traces."""
    if "banking77" in run.record.usecases:  # its documents are not ours to publish
        return
    for row in run.rows:
        if row.correct == bool(row.wrong) or not set(differences(row.answer, row.gold)) <= set(row.wrong):
            yield f"{row.file} is marked wrongly"
    for usecase, part in run.record.usecases.items():
        rows = [row for row in run.rows if row.usecase == usecase]
        if not rows or grade(run.record.settings, rows) != part.figures:
            yield f"the {usecase} figures are not those of its documents"
        if bill(folder / "traces" / f"{usecase}.jsonl.gz") != part.usage:
            yield f"the {usecase} usage is not that of its trace"


def _runs(results: Path) -> Runs:
    return {name: records.load(name, results) for name in records.recorded(results)}


def write(results: Path = records.RESULTS, page: Path = PAGE) -> None:
    for path, text in render(_runs(results), results, page).items():
        path.write_bytes(text.encode())


def check(say: Callable[[str], object], results: Path = records.RESULTS, page: Path = PAGE) -> bool:
    runs = _runs(results)
    problems = [
        f"{name}: {problem}." for name, run in runs.items() for problem in _unsupported(run, results / "runs" / name)
    ]
    for path, text in render(runs, results, page).items():
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            problems.append(f"{path.name} differs from the records. Run `python -m benchmarks.report`.")
    say("\n".join(problems) or f"{page.name} and its detail agree with the {len(runs)} records.")
    return not problems


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.report", description="Write the results page.")
    parser.add_argument("--check", action="store_true", help="write nothing; exit 1 if the page has drifted")
    try:
        if parser.parse_args().check:
            return int(not check(print))
        write()
    except (kitcore.KitError, OSError) as error:
        parser.exit(2, f"Error: {error}\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
