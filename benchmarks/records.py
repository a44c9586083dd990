"""Run records on disk. results/README.md states the format."""

import gzip
import re
import shutil
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

import kitcore
from kitcore.evaluation import Rate
from kitcore.types import LOCAL_READERS

from .corpus import ROOT
from .scoring import Row

RESULTS = ROOT / "results"


class Settings(BaseModel, frozen=True):
    """All that it takes to make the run again. Paths inside the checkout are relative to it."""

    arm: str = "reader"
    models: tuple[str, ...] = ()
    profile: str | dict[str, str | bool] | None = None
    probe: Literal["unseen", "fresh", "injection"] | None = None
    usecases: tuple[str, ...] = ()
    corpus: str | None = None
    limit: int | None = None
    tape: str | None = None

    @property
    def remote(self) -> list[str]:
        return [model for model in self.models if model not in LOCAL_READERS]

    @property
    def bank(self) -> str:
        return self.probe if self.probe in ("unseen", "fresh") else "main"


class Bill(BaseModel, frozen=True):
    """Summed from a trace. Unknown is `None`."""

    calls: int = 0
    uncounted: int = 0
    input_tokens: int | None = 0
    cached_tokens: int | None = 0
    output_tokens: int | None = 0
    reasoning_tokens: int | None = 0
    cost: Decimal | None = Decimal(0)
    reference_cost: Decimal | None = Decimal(0)
    p50_ms: float | None = None
    p95_ms: float | None = None


class Part(BaseModel):
    """One use case of a run."""

    corpus_hash: str
    prompt_hash: str | None
    stale: bool = False
    figures: dict[str, Rate]
    usage: Bill
    # Each stage's median, in milliseconds.
    stages: dict[str, float] = {}


class Record(BaseModel):
    v: Literal[1] = 1
    name: str
    settings: Settings
    usecases: dict[str, Part]


@dataclass
class Run:
    record: Record
    rows: list[Row] = field(default_factory=list)
    traces: dict[str, bytes] = field(default_factory=dict)


def folder_of(name: str, results: Path) -> Path:
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise kitcore.ConfigError(f"{name!r} cannot name a run. Use letters, digits, dots and hyphens.")
    return results / "runs" / name


def save(run: Run, results: Path) -> Path:
    folder = folder_of(run.record.name, results)
    shutil.rmtree(folder / "traces", ignore_errors=True)
    (folder / "documents.jsonl").unlink(missing_ok=True)
    files = {"run.json": f"{run.record.model_dump_json(indent=1)}\n".encode()}
    if run.rows:
        files["documents.jsonl"] = "".join(f"{row.model_dump_json()}\n" for row in run.rows).encode()
    # With no time in the header, the same trace gives the same bytes.
    files |= {f"traces/{name}.jsonl.gz": gzip.compress(trace, mtime=0) for name, trace in run.traces.items()}
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def _record(folder: Path) -> Record:
    try:
        return Record.model_validate_json((folder / "run.json").read_bytes())
    except FileNotFoundError:
        known = ", ".join(path.parent.name for path in sorted(folder.parent.glob("*/run.json"))) or "none"
        raise kitcore.ConfigError(f"No run is named {folder.name}. The recorded runs are: {known}.") from None
    except ValidationError:
        raise kitcore.ConfigError(f"{folder / 'run.json'} is not a version 1 run record. Record it again.") from None


def load(name: str, results: Path) -> Run:
    folder = folder_of(name, results)
    record, documents = _record(folder), folder / "documents.jsonl"
    try:
        rows = [*map(Row.model_validate_json, documents.read_bytes().splitlines())] if documents.exists() else []
        traces = {path.name.split(".")[0]: gzip.decompress(path.read_bytes()) for path in folder.glob("traces/*.gz")}
    except (ValidationError, OSError, EOFError):
        raise kitcore.ConfigError(f"The documents or traces in {folder} are damaged. Record the run again.") from None
    return Run(record, rows, traces)


def recorded(results: Path) -> dict[str, Record]:
    return {path.parent.name: _record(path.parent) for path in sorted(results.glob("runs/*/run.json"))}
