"""`kitcore eval`."""

import asyncio
import sys
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from pydantic_core import to_json
from typer import Argument

from ..evaluation import GOLD, Audits, Calibration, Difference, Evaluation, Mistake, Point, Rate, audits, evaluate
from ..types import ConfigError, Reading
from ._flags import KitFlags, LimitFlags, flag, switch
from ._output import refuse_overwrite
from ._terminal import bill, complain, console, counted, escaped, one_line, print_table, say

MISTAKES_SHOWN, PASSAGES_SHOWN = 10, 4
_RATES = {
    "right": "Wholly right",
    "review": "To review",
    "failed": "Failed",
    "wrong_ok": "Wrong with ok",
    "wrong_among_ok": "Wrong, among ok",
}


def eval_(
    kit: KitFlags,
    limits: LimitFlags,
    folder: Annotated[Path | None, Argument(metavar="[DIR]", help=f"Documents, with a {GOLD}.")] = None,
    as_json: Annotated[bool, switch("--json", "Print the whole report as JSON.")] = False,
    max_error: Annotated[float | None, flag("RATE", "Certify that at most this share of ok is wrong.")] = None,
    save: Annotated[Path | None, flag("FILE", "Write the certified thresholds, for --calibration.")] = None,
) -> int:
    """Score the readers on labelled documents, or with --state report what the audits show."""
    options = kit.options(limits)
    if save and max_error is None:
        raise ConfigError("--save needs --max-error, such as --max-error 0.02.")
    if folder is None:
        return _only_audits(options, as_json=as_json, certifying=max_error is not None)
    _check_outputs(folder, kit, save)

    with ExitStack() as exits:
        exits.enter_context(redirect_stdout(sys.stderr))  # what a use case prints is no part of the report
        if sys.stderr.isatty():
            exits.enter_context(console(stderr=True).status("Scoring"))
        report = asyncio.run(evaluate(folder, max_error=max_error, **options))
    if save and report.certified:
        report.save(save)
    if as_json:
        print(escaped(report.model_dump_json()))
    else:
        _show(report, save)
    if report.refusal and as_json:
        complain(report.refusal)
    return 1 if report.refusal else 0


def _only_audits(options: dict[str, Any], *, as_json: bool, certifying: bool) -> int:
    if "state" not in options or certifying:
        raise ConfigError(f"Name a folder of documents with a {GOLD}, or give --state alone for its audits.")
    found = audits(options["state"], usecase=options.get("usecase"), schema=options.get("schema"))
    if as_json:
        counts = {"documents": found.wrong.of, "right": found.wrong.of - found.wrong.n, "wrong_ok": found.wrong.n}
        print(to_json({"v": 1, **counts, "review": found.waiting, "audits": found}).decode())
    else:
        _show_audits(found)
    return 0


def _check_outputs(folder: Path, kit: KitFlags, save: Path | None) -> None:
    """Before the run, so that nothing is paid for that cannot be saved."""
    used = (folder / GOLD, *kit.own_files())
    if kit.trace:
        refuse_overwrite("--trace", kit.trace, tuple(path for path in used if path is not kit.trace))
    if save is None:
        return
    refuse_overwrite("--save", save, used)
    if save.exists() and save.stat().st_size:
        try:
            Calibration.load(save)
        except ConfigError:
            raise ConfigError(f"--save would replace {save}, which is not a calibration. Name another file.") from None
    if not save.resolve().parent.is_dir():
        raise ConfigError(f"Cannot write {save}. Its folder does not exist.")


def _show(report: Evaluation, save: Path | None) -> None:
    say(f"{counted(report.documents, 'document')}. {bill(report.usage)}")
    print()
    rows = [_rate_row(title, report.rates[name]) for name, title in _RATES.items() if name != "failed" or report.failed]
    print_table(("", "Count", "Share", "95% interval"), *rows)
    for mistake in report.mistakes[:MISTAKES_SHOWN]:
        _show_mistake(mistake)
    if len(report.mistakes) > MISTAKES_SHOWN:
        say(f"And {len(report.mistakes) - MISTAKES_SHOWN:,} more. --json has them all.")
    if report.mistakes:
        print()
    _show_curve(report)
    if report.audits:
        _show_audits(report.audits)
    if report.refusal:
        say(f"{report.refusal} Nothing was saved." if save else report.refusal)
    calibration = report.calibration
    if calibration:
        say(
            f"Certified at certainty {_level(calibration.certainty, calibration.second_opinion)}: with"
            f" {calibration.confidence:.0%} confidence, at most {100 * calibration.max_error:g}% of ok verdicts are"
            f" wrong. Here {calibration.wrong:,} of {calibration.trials:,} entities were."
        )
        say(f"Saved. Read with --calibration {save}" if save else "Add --save FILE to keep these thresholds.")


def _rate_row(title: str, rate: Rate) -> tuple[str, ...]:
    if not rate.of:
        return title, "0 of 0", "-", "-"
    return title, f"{rate.n:,} of {rate.of:,}", f"{rate.share:.1%}", f"{rate.low:.1%} to {rate.high:.1%}"


def _show_mistake(mistake: Mistake) -> None:
    named = mistake.id and mistake.id not in mistake.file and mistake.file not in mistake.id
    say(f"{mistake.status}: {mistake.file} {mistake.id if named else ''}")
    lines = [mistake.error] if mistake.error else list(map(_difference, mistake.fields))
    # A refund account has dozens of passages, and the least certain are the likeliest to be at fault.
    readings = sorted(mistake.readings, key=lambda reading: reading.confidence or 0)
    lines += map(_passage, readings[:PASSAGES_SHOWN])
    if len(readings) > PASSAGES_SHOWN:
        lines.append(f"and {counted(len(readings) - PASSAGES_SHOWN, 'surer reading')}")
    for line in lines:
        print(f"  {one_line(line)}")


def _difference(wrong: Difference) -> str:
    return f"{wrong.field} is {to_json(wrong.got).decode()}, and should be {to_json(wrong.want).decode()}"


def _passage(reading: Reading) -> str:
    asked = f"{reading.question} of {reading.subject}" if reading.subject else reading.question
    sureness = "sure" if reading.settled else "unsure"
    if reading.confidence is not None:
        sureness += f", {reading.confidence}"
    return f'{asked}: {reading.label or "no label"} ({sureness}) "{reading.text}"'


def _show_curve(report: Evaluation) -> None:
    """Of the levels that give the same counts, only the loosest is shown."""
    if len(report.curve) < 2:
        return
    distinct = {(point.review, point.wrong_ok): point for point in report.curve}
    rows = [_curve_row(point, report.documents) for point in distinct.values()]
    print_table(("Sure at", "To review", "Wrong with ok", "Wrong, among ok"), *rows)
    if report.curve_usage.calls:
        say(f"The other levels took {bill(report.curve_usage)}")


def _curve_row(point: Point, documents: int) -> tuple[str, ...]:
    among_ok = f"{point.wrong_ok / point.ok:.1%}" if point.ok else "-"
    level = _level(point.certainty, point.second_opinion)
    return level, f"{point.review / documents:.1%}", f"{point.wrong_ok:,}", among_ok


def _level(certainty: float, second_opinion: bool) -> str:
    return f"{certainty:g}" if second_opinion else f"{certainty:g}, with no second opinion"


def _show_audits(found: Audits) -> None:
    wrong, waiting = found.wrong, f"{found.waiting:,} waiting for a person."
    if wrong.of:
        say(
            f"Audits: {wrong.n:,} of {wrong.of:,} wrong, {wrong.share:.1%} (95% interval {wrong.low:.1%} to"
            f" {wrong.high:.1%}). {waiting}"
        )
    else:
        say(f"No audit has been settled. {waiting} `kitcore read --audit 0.02 --state FILE` makes them.")
