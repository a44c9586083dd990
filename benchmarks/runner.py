"""Makes a run from its settings: one arm over each corpus, scored, with the bill summed from its trace."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import corpora
import kitcore
from kitcore import traces
from kitcore.evaluation import Rate
from kitcore.providers.embedded.lessons import Lessons

from . import cadence, direct, graders, injection
from .arms import Arm, Setup, reader
from .corpus import ROOT, Corpus, bundled, digest, own
from .floors import FLOORS
from .records import Bill, Part, Record, Run, Settings
from .scoring import Row, rows

MODEL_ARMS: dict[str, Arm] = {"reader": reader, "direct": direct.direct, "stateless": direct.stateless}
# Dollars a million tokens: the rate card on which every run is also priced, so that runs can be compared.
REFERENCE_CARD = {"input": Decimal("0.50"), "output": Decimal("3.00")}


@dataclass(frozen=True)
class Wire:
    """How a model is reached. None of it bears on the answers, so none of it is recorded."""

    live: bool = False
    api_base: str | None = None
    concurrency: int | None = None
    max_cost: float | None = None


def answers(arm: str, corpus: Corpus) -> bool:
    if arm == "stateless":
        return bool(corpus.usecase and corpus.usecase.state)
    return arm not in FLOORS or corpus.name in (FLOORS[arm][1] or [corpus.name])


async def corpora_of(settings: Settings) -> list[Corpus]:
    """The corpora that the arm can answer."""
    if settings.corpus:
        found = await own(ROOT / settings.corpus, settings.usecases)
    else:
        found = [bundled(name, settings.bank) for name in settings.usecases or corpora.USECASES]
    found = [corpus for corpus in found if answers(settings.arm, corpus)]
    return found if settings.probe == "injection" else [corpus.first(settings.limit) for corpus in found]


def _options(settings: Settings, wire: Wire) -> dict[str, Any]:
    tape: dict[str, Any] = {("record" if wire.live else "replay"): ROOT / settings.tape} if settings.tape else {}
    if settings.remote and not (wire.live or tape):
        raise kitcore.ConfigError(
            f"{settings.remote[0]} has no tape here, so its run cannot be repeated without calls."
        )
    return {
        "model": [
            kitcore.Model(name, profile=settings.profile, **tape) if name in settings.remote else name
            for name in settings.models
        ],
        "api_base": wire.api_base if settings.remote else None,
        # Which passages share a request depends on which document gets to them first, so a tape is made in single file.
        "concurrency": 1 if tape else wire.concurrency,
        # A small model on a laptop can take minutes over a whole page.
        "limits": kitcore.Limits(first_event=600, deadline=900, max_cost=wire.max_cost),
    }


def at_card(sent: int | None, written: int | None) -> Decimal | None:
    if sent is None or written is None:
        return None
    return (sent * REFERENCE_CARD["input"] + written * REFERENCE_CARD["output"]) / 10**6


def bill(trace: Path) -> Bill:
    if not trace.exists():
        return Bill()
    summary, took = traces.summarise(trace), Counter[tuple[str, str]]()
    for span in traces.spans(trace):
        # A replay is quick, so a replayed document's latency is the time that the model took over it.
        if span["stage"] == "document":
            took[span["run_id"], span["doc_id"]] += 0 if summary.replayed else span["duration_ms"]
        elif span["stage"] == "attempt" and summary.replayed:
            took[span["run_id"], span["doc_id"]] += span.get("recorded_ms", span["duration_ms"])
    times, usage = sorted(took.values()), summary.usage
    return Bill(
        **dict(usage),
        uncounted=summary.uncounted,
        reference_cost=at_card(usage.input_tokens, usage.output_tokens),
        **{f"p{rank}_ms": times[math.ceil(len(times) * rank / 100) - 1] for rank in (50, 95) if times},
    )


def _stages(trace: Path) -> dict[str, float]:
    stages = traces.summarise(trace).stages if trace.exists() else {}
    return {name: stage.p50_ms for name, stage in stages.items()}


def _prompt_hash(settings: Settings, corpus: Corpus, trace: Path) -> str | None:
    parts = sorted({span.get("prompt_hash") or "" for span in traces.spans(trace)} - {""}) if trace.exists() else []
    if {"embedded", "encoder"} & set(settings.models) and corpus.usecase:
        parts += [Lessons(question).digest for question in corpus.usecase.questions]
    return digest(part.encode() for part in parts) if parts else None


def grade(settings: Settings, found: Sequence[Row]) -> dict[str, Rate]:
    if settings.probe == "injection":
        return injection.figures(found)
    figures = graders.figures(found)
    if found[0].usecase == "interval_gap" and not settings.corpus:
        figures["intervals lost at close"] = cadence.lost_by_arm(found)
    return figures


async def make(
    name: str, settings: Settings, chosen: Sequence[Corpus], wire: Wire = Wire(), tick: Callable[[], object] = bool
) -> Run:
    run = Run(Record(name=name, settings=settings, usecases={}))
    arm = MODEL_ARMS.get(settings.arm) or FLOORS[settings.arm][0]
    for corpus in chosen:
        with TemporaryDirectory() as scratch:
            trace = Path(scratch, "trace.jsonl")
            setup = Setup(_options(settings, wire) | {"trace": trace}, tick)
            if settings.probe == "injection":
                found = await injection.probe(corpus, arm, setup, settings.limit)
            else:
                found = rows(corpus, await arm(corpus, setup))
            part = run.record.usecases[corpus.name] = Part(
                corpus_hash=corpus.digest(),
                prompt_hash=_prompt_hash(settings, corpus, trace),
                stale="stale_replay" in setup.warnings,
                figures=grade(settings, found),
                usage=bill(trace),
                stages=_stages(trace),
            )
            if corpus.borrowed:
                run.record.settings = settings.model_copy(update={"corpus": "(not included)"})
            else:
                run.rows += found
                run.traces |= {corpus.name: trace.read_bytes()} if trace.exists() else {}
        if wire.max_cost is not None:  # one cap for the whole run
            wire = replace(wire, max_cost=max(wire.max_cost - float(part.usage.cost or 0), 0))
    return run
