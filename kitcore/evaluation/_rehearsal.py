"""A `Kit` that parses its documents once, asks each reader nothing twice, and can judge them under any thresholds."""

from __future__ import annotations

import copy
from collections.abc import AsyncIterator, Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import anyio

from .._calibration import MadeWith
from .._kit import Kit
from .._sources import Jobs, as_copies
from ..engine import Cascade, Job, Span, Tracer, fan_out
from ..formats import Source, walk
from ..providers import Trust, remembering, stand_in, taught_texts, trusted
from ..store import Ledger, Terms
from ..types import Model, Result


class Rehearsal(Kit[Any]):
    _jobs: dict[Path, list[Job]]

    @property
    def trust(self) -> Trust | None:
        """That of its own calibration."""
        return self._calibration.trust if self._calibration else None

    @property
    def has_litellm(self) -> bool:
        return any(isinstance(entry, Model) for entry in self._entries)

    @property
    def pays_for_doubt(self) -> bool:
        """Whether a stricter level would send a model passages that the reader before it keeps today."""
        return any(getattr(reader, "paid", False) for reader in self._readers[1:])

    def made_with(self, names: Collection[str | None]) -> dict[str, MadeWith]:
        return self._made_with(names)

    def taught(self) -> set[str]:
        """The texts of the user's own examples."""
        questions = [question for usecase in self._usecases for question in usecase.questions]
        return taught_texts(self._entries, questions, self._options.get("examples"))

    async def prepare(self, folder: Path, files: Iterable[Path]) -> None:
        """The folder's other files count only where they are runs of a labelled entity, which need no gold."""
        self._remembering = [remembering(reader) for reader in self._readers]
        self._jobs = {file: await self._pipeline.prepare(file, list) for file in files}
        labelled = {job.entity for jobs in self._jobs.values() for job in jobs if job.entity}
        for file in walk(folder) if labelled else ():
            if isinstance(file, Path) and file not in self._jobs:
                self._jobs[file] = [job for job in await self._pipeline.prepare(file, list) if job.entity in labelled]

    async def results(self, trust: Trust | None, *, traced: bool = False) -> dict[Path, list[Result]]:
        """Each file's results, in the order of its records. A monitor starts with no past."""
        pipeline = copy.copy(self._pipeline)
        readers = trusted(self._entries, self._remembering, trust, self._options.get("examples"))
        local = stand_in(self._entries, trust, self._options.get("examples"))
        pipeline.cascade = Cascade(readers, anyio.Semaphore(self._concurrency, fast_acquire=True), local)
        pipeline.ledger = await Ledger.open(None, Terms())
        tracer = pipeline.tracer if traced else Tracer([])

        async def prepared(files: AsyncIterator[Source], _: object) -> AsyncIterator[tuple[Source, list[Job]]]:
            async for file in files:
                assert isinstance(file, Path)
                jobs = self._jobs[file]
                yield file, [replace(job, span=Span(tracer, job.span.doc_id, "document")) for job in jobs]

        by_source: dict[str, list[Result]] = {}
        try:
            jobs = Jobs(list(self._jobs), prepared, as_copies)
            async with fan_out(pipeline, jobs, window=4 * self._concurrency) as results:
                async for result in results:
                    by_source.setdefault(result.source, []).append(result)
        finally:
            await pipeline.ledger.close()
        return {file: _in_order(jobs, by_source) for file, jobs in self._jobs.items()}


def _in_order(jobs: Sequence[Job], by_source: dict[str, list[Result]]) -> list[Result]:
    return [by_source[job.source].pop(0) for job in jobs if by_source.get(job.source)]
