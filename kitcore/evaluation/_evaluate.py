"""`kitcore.evaluate`."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from .._calibration import Calibration
from .._options import Settings
from ..providers import Trust
from ..types import NO_USAGE, ConfigError, PathLike, Result, Status, Usage
from ._audits import audits
from ._certify import Point, certified, levels, shortfall
from ._gold import Difference, Gold, paired, read_gold, wrong_fields
from ._rates import CONFIDENCE, Rate
from ._rehearsal import Rehearsal
from ._report import Evaluation, Mistake

Entity = tuple[str | None, str]


class Graded(NamedTuple):
    """A gold line with its result. Having no answer is wrong."""

    gold: Gold
    result: Result | None
    wrong: list[Difference]

    @property
    def status(self) -> Status:
        return self.result.status if self.result else "failed"

    @property
    def entity(self) -> Entity:
        if self.result is None:
            return None, self.gold.file
        return self.result.usecase, self.result.id or self.result.source


def grade(gold: Sequence[Gold], by_file: Mapping[str, Sequence[Result]]) -> list[Graded]:
    pairs = zip(gold, paired(gold, by_file), strict=True)
    return [Graded(line, result, list(wrong_fields(result and result.answer, line.answer))) for line, result in pairs]


async def evaluate(
    folder: PathLike, *, max_error: float | None = None, schema: Any = None, **settings: Unpack[Settings]
) -> Evaluation:
    """Score the documents that the folder's `gold.jsonl` labels. With `max_error`, also certify that rate.

    It takes the options of `Kit`. Nothing is written to `state`, which only gives the report its audits.
    """
    if max_error is not None and not (isinstance(max_error, float) and 1e-6 <= max_error < 1):
        raise ConfigError(f"max_error is a share between 0 and 1, such as 0.02, not {max_error!r}.")
    if settings.get("dry_run") is not None:
        raise ConfigError("A dry run has no answers to score. Use read for it.")
    folder, state = Path(folder), settings.pop("state", None)
    settings.pop("audit", None)
    gold = read_gold(folder)
    audited = audits(state, usecase=settings.get("usecase"), schema=schema) if state else None
    kit = Rehearsal(schema=schema, **settings)
    del settings  # it may hold a key

    async def under(trust: Trust | None, *, traced: bool = False) -> tuple[list[Graded], Usage]:
        results = await kit.results(trust, traced=traced)
        usage = sum((result.usage for each in results.values() for result in each), NO_USAGE)
        return grade(gold, {line.file: results[folder / line.file] for line in gold}), usage

    async with kit:
        await kit.prepare(folder, dict.fromkeys(folder / line.file for line in gold))
        graded, usage = await under(kit.trust, traced=True)
        left_out = _learnt_by_heart(graded, kit.taught())
        curve, curve_usage = [], NO_USAGE
        for level in _levels(kit, graded, certifying=max_error is not None):
            again, spent = await under(level) if _has_readings(graded) else (graded, NO_USAGE)
            curve.append(point_of(level, again, left_out))
            curve_usage += spent

    report = Evaluation(**_scores(graded), usage=usage, curve_usage=curve_usage, curve=curve, audits=audited)
    if max_error is not None:
        _certify(report, max_error, kit, {each.entity[0] for each in graded}, len(left_out))
    return report


def _has_readings(graded: Sequence[Graded]) -> bool:
    return any(each.result and each.result.readings for each in graded)


def _levels(kit: Rehearsal, graded: Sequence[Graded], *, certifying: bool) -> list[Trust]:
    own = kit.trust or Trust()
    if not _has_readings(graded):  # no threshold could move anything
        return [own]
    found = levels(with_litellm=kit.has_litellm)
    if kit.pays_for_doubt and not certifying:
        return [level for level in found if level.certainty <= own.certainty]
    return found


def _learnt_by_heart(graded: Sequence[Graded], taught: Collection[str]) -> set[Entity]:
    """Entities with a passage that is theirs alone and is also an example. A stock phrase is no sign of that."""
    owners: dict[str, set[Entity]] = defaultdict(set)
    for each in graded:
        for reading in each.result.readings if each.result else ():
            if reading.text in taught:
                owners[reading.text].add(each.entity)
    return {entity for entities in owners.values() if len(entities) == 1 for entity in entities}


def point_of(level: Trust, graded: Sequence[Graded], left_out: Collection[Entity] = ()) -> Point:
    """One misreading can spoil every later run of an entity, so an entity is one trial."""
    ok = [each for each in graded if each.status == "ok"]
    trials = [each for each in ok if each.entity not in left_out]
    return Point(
        certainty=level.certainty,
        second_opinion=level.second_opinion,
        ok=len(ok),
        review=sum(each.status == "review" for each in graded),
        wrong_ok=sum(bool(each.wrong) for each in ok),
        trials=len({each.entity for each in trials}),
        wrong=len({each.entity for each in trials if each.wrong}),
    )


def _scores(graded: Sequence[Graded]) -> dict[str, Any]:
    statuses = Counter(each.status for each in graded)
    wrong = [each for each in graded if each.wrong]
    counts = {
        "right": len(graded) - len(wrong),
        "review": statuses["review"],
        "wrong_ok": sum(each.status == "ok" for each in wrong),
        "failed": statuses["failed"],
    }
    rates = {name: Rate.count(count, len(graded)) for name, count in counts.items()}
    rates["wrong_among_ok"] = Rate.count(counts["wrong_ok"], statuses["ok"])
    mistakes = [_mistake(each) for each in sorted(wrong, key=lambda each: each.status != "ok")]
    return {"documents": len(graded), **counts, "rates": rates, "mistakes": mistakes}


def _mistake(graded: Graded) -> Mistake:
    gold, result, wrong = graded
    if result is None:
        error = f"{gold.file} has no record for this line of the gold."
        return Mistake(file=gold.file, id=gold.id, status="failed", error=error, fields=wrong, readings=[])
    return Mistake(
        file=gold.file, id=result.id, status=result.status, error=result.error, fields=wrong, readings=result.readings
    )


def _certify(
    report: Evaluation, max_error: float, kit: Rehearsal, usecases: Collection[str | None], left_out: int
) -> None:
    report.max_error = max_error
    point = certified(report.curve, max_error)
    if point is None:
        report.needed, report.refusal = shortfall(report.curve, max_error)
        if left_out:
            report.refusal += f" {left_out:,} were left out, since their passages are among the examples."
        return
    found = point.model_dump(include={"certainty", "second_opinion", "trials", "wrong"})
    made_with = kit.made_with(usecases)
    report.calibration = Calibration(**found, max_error=max_error, confidence=CONFIDENCE, made_with=made_with)
