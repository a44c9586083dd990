"""Where jobs wait. The first few thousand stay as they are, and the rest are pickled and go to disk."""

from __future__ import annotations

import io
import itertools
import pickle
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from datetime import datetime
from operator import attrgetter
from types import FunctionType
from typing import Any, Generic, NamedTuple, Protocol, TypeAlias, TypeVar

import anyio.to_thread

from .engine import Job, Tracer
from .spool import Sorter, Spool
from .types import Origin, Passage, Question, Quote, UseCase, instant

IN_MEMORY = 2048
# Within a run, entities keep the order in which they were met. Past this many, they go by their ids.
MOST_RANKED = 20_000
# A job holds dozens of these, and a frozen dataclass's own way of pickling takes five times as long.
FIELDS: dict[type, Any] = {
    kind: attrgetter(*(field.name for field in fields(kind))) for kind in (Job, Origin, Passage, Quote)
}


class Dated(Protocol):
    @property
    def run_at(self) -> datetime | None: ...
    @property
    def entity(self) -> tuple[str, str] | None: ...


class Packed(NamedTuple):
    """A pickled job, with as much outside its bytes as puts it in order."""

    entity: tuple[str, str] | None
    run_at: datetime | None
    job: bytes


JobT = TypeVar("JobT", bound=Dated)
Kept: TypeAlias = Sequence[JobT | Packed]


class Shelf:
    """Packs the jobs of one run. What they share, or cannot be copied, stays in memory and is referred to."""

    def __init__(self) -> None:
        self._shared: dict[int, object] = {}

    def keep(self, jobs: Iterable[Job]) -> Kept[Job]:
        jobs = iter(jobs)
        first = list(itertools.islice(jobs, IN_MEMORY))
        if len(first) < IN_MEMORY:
            return first
        kept = Spool(map(self.pack, first), weight=4)
        first.clear()
        kept.extend(map(self.pack, jobs))
        return kept

    def pack(self, job: JobT | Packed) -> JobT | Packed:
        if not isinstance(job, Job):
            return job
        if job.page is not None:
            self._shared[id(job.page)] = job.page
        file = io.BytesIO()
        _Pickler(file, self._shared).dump(job)
        return Packed(job.entity, job.run_at, file.getvalue())

    def unpack(self, job: JobT | Packed) -> JobT:
        if not isinstance(job, Packed):
            return job
        unpacked: JobT = _Unpickler(io.BytesIO(job.job), self._shared).load()
        return unpacked


def _shared_object(key: int) -> object:
    """Stands in a pickle for the look-up that `_Unpickler` supplies."""
    raise pickle.UnpicklingError("Only its own shelf can unpack a job.")


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, shared: dict[int, object]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._shared = shared

    def reducer_override(self, value: object) -> Any:
        kind, key = type(value), id(value)
        if kind in FIELDS:
            return kind, FIELDS[kind](value)
        if key not in self._shared:
            if value is _shared_object or not isinstance(value, (type, FunctionType, Question, UseCase, Tracer)):
                return NotImplemented
            self._shared[key] = value
        return _shared_object, (key,)


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, shared: dict[int, object]) -> None:
        super().__init__(file)
        self._shared = shared

    def find_class(self, module: str, name: str) -> Any:
        return self._shared.__getitem__ if name == _shared_object.__name__ else super().find_class(module, name)


class Queue(Generic[JobT]):
    """Records with a history, to be given out in the order of their runs."""

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self._sorter = Sorter[JobT | Packed](self._order, chunk=16)
        self._batch: list[JobT | Packed] = []
        self._ranks: dict[object, int] = {}

    def add(self, job: JobT | Packed) -> bool:
        """Whether it is time to `spill`."""
        if len(self._ranks) < MOST_RANKED:
            self._ranks.setdefault(job.entity, len(self._ranks))
        self._batch.append(job)
        return len(self._batch) >= IN_MEMORY

    async def spill(self) -> None:
        batch, self._batch = self._batch, []
        await anyio.to_thread.run_sync(self._sorter.add, (self._shelf.pack(job) for job in batch))

    def runs(self) -> Iterator[list[JobT]]:
        """The jobs for one run of one entity come together."""
        for _, copies in itertools.groupby(self._sorter.merged(self._batch), self._order):
            yield [self._shelf.unpack(job) for job in copies]

    def _order(self, job: Dated) -> tuple[float, int, object]:
        moment = instant(job.run_at).timestamp() if job.run_at else 0
        return moment, self._ranks.get(job.entity, MOST_RANKED), job.entity
