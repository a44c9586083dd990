"""The runs that the results page shows, and the two ways to make them again with no call."""

from collections.abc import Callable, Iterator
from pathlib import Path

from pydantic_core import to_json

import kitcore

from . import cadence, records, week
from .corpus import ROOT
from .floors import FLOORS
from .records import Part, Run, Settings
from .runner import corpora_of, make

MODEL = "ollama_chat/smollm3-3b"
_RECORDED = Settings(models=(MODEL,), profile="default", tape="results/tapes/smollm3.jsonl")
# The same requests, with the model's word taken only where it agrees with the local reader, as its own profile has it.
_WEAK = _RECORDED.model_copy(update={"profile": {"profile": "default", "weak": True}})
LOCAL = ("embedded", "encoder")
PLAN = {
    **{f"floor-{name}": Settings(arm=name) for name in FLOORS},
    "floor-keywords-fresh": Settings(arm="keywords", probe="fresh"),
    **{name: Settings(models=(name,)) for name in LOCAL},
    **{f"{name}-fresh": Settings(models=(name,), probe="fresh") for name in LOCAL},
    "embedded-injection": Settings(models=("embedded",), probe="injection"),
    "smollm3": _RECORDED,
    **{f"{name}-smollm3": _WEAK.model_copy(update={"models": (name, MODEL)}) for name in LOCAL},
    **{f"{name}-smollm3-trusted": _RECORDED.model_copy(update={"models": (name, MODEL)}) for name in LOCAL},
}
Say = Callable[[str], object]


def _timeless(part: Part | None) -> dict[str, object]:
    return part.model_dump(exclude={"usage": {"p50_ms", "p95_ms"}, "stages": True}) if part else {}


def _drift(old: Run, new: Run) -> Iterator[str]:
    """What differs between two makings of a run, apart from the time that they took."""
    for usecase in {**old.record.usecases, **new.record.usecases}:
        before, after = (_timeless(run.record.usecases.get(usecase)) for run in (old, new))
        yield from (f"{usecase} {key}" for key in {**before, **after} if before.get(key) != after.get(key))
    if old.rows != new.rows:
        yield "documents"


async def _again(name: str, settings: Settings, say: Say, only: Run | None = None) -> Run | None:
    """The run, with those of its use cases that its tape holds whole. `None` if its inputs are not at hand."""
    needs = [path for path in (settings.corpus, settings.tape) if path]
    if (settings.remote and not settings.tape) or not all((ROOT / path).exists() for path in needs):
        say(f"{name}: skipped, since its tape or data is not here.")
        return None
    run = Run(records.Record(name=name, settings=settings, usecases={}))
    for corpus in await corpora_of(settings):
        if only and corpus.name not in only.record.usecases:
            continue
        try:
            part = await make(name, settings, [corpus])
        except kitcore.ProviderError as error:
            say(f"{name}: {corpus.name} is not whole on its tape. {error}")
            continue
        run.record.usecases |= part.record.usecases
        run.rows += part.rows
        run.traces |= part.traces
    return run


async def _cadence() -> bytes:
    return to_json({"v": 1} | await cadence.probe(), indent=1) + b"\n"


async def _week() -> bytes:
    return to_json({"v": 1, "readers": {name: await week.figures(name) for name in LOCAL}}, indent=1) + b"\n"


# Figures that are no run's, by the name of their file.
_PROBES = {"cadence": _cadence, "week": _week}


async def rebuild(results: Path, names: list[str], say: Say) -> None:
    """Writes the records that are new or have changed."""
    known = records.recorded(results)
    plan = {name: record.settings for name, record in known.items()} | PLAN
    unknown = [name for name in names if name not in plan and name not in _PROBES]
    if unknown:
        raise kitcore.ConfigError(f"No run is named {unknown[0]}. The runs are: {', '.join(plan)}.")
    for name in names or [*plan, *_PROBES]:
        if name in _PROBES:
            (results / f"{name}.json").write_bytes(await _PROBES[name]())
            continue
        run = await _again(name, plan[name], say)
        if run and run.record.usecases:
            old = records.load(name, results) if name in known else None
            if old is None or old.record.settings != run.record.settings or any(_drift(old, run)):
                say(f"{name}: wrote {records.save(run, results)}")


async def rescore(results: Path, names: list[str], say: Say) -> bool:
    """Whether each record is what today's code makes of its tape, or of no model at all."""
    if not (names or records.recorded(results)):
        raise kitcore.ConfigError(f"{results} holds no run records. Make one with --record NAME.")
    agreed = True
    for name in names or records.recorded(results):
        old = records.load(name, results)
        new = await _again(name, old.record.settings, say, old)
        if new:
            drift = list(_drift(old, new))
            say(f"{name}: DIFFERS in {', '.join(drift)}" if drift else f"{name}: recomputed, and the same")
            agreed &= not drift
        elif old.record.settings.tape and not old.record.settings.corpus:
            agreed = False
    for name, probe in _PROBES.items():
        path = results / f"{name}.json"
        if not names and path.exists():
            same = path.read_bytes() == await probe()
            say(f"{name}: recomputed, and the same" if same else f"{name}: DIFFERS")
            agreed &= same
    return agreed
