"""Jobs and results as the bytes that go between processes."""

from __future__ import annotations

import io
import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ray import cloudpickle

from .._kit import Kit
from .._shelf import FIELDS
from ..engine import Job


@dataclass(slots=True)
class Parcel:
    """A job, with as much outside its bytes as the driver needs to order and route it."""

    job: bytes
    entity: tuple[str, str] | None
    run_at: datetime | None
    receipt: str


class Packer:
    """The tracer, use cases and questions stay behind, and the other process puts in its own."""

    def __init__(self, kit: Kit) -> None:
        self._fixtures: dict[str, object] = {"tracer": kit._pipeline.tracer, "parser": kit._parser}
        for usecase in kit._usecases:
            self._fixtures[f"{usecase.name}/"] = usecase
            self._fixtures |= {f"{usecase.name}/{question.name}": question for question in usecase.questions}
        self._names = {id(fixture): name for name, fixture in self._fixtures.items()}

    def pack(self, value: object) -> bytes:
        file = io.BytesIO()
        _Pickler(file, self._names).dump(value)  # type: ignore[no-untyped-call]
        return file.getvalue()

    def unpack(self, data: bytes) -> Any:
        return _Unpickler(io.BytesIO(data), self._fixtures).load()

    def parcel(self, job: Job) -> Parcel:
        return Parcel(self.pack(job), job.entity, job.run_at, job.receipt)

    def job(self, data: bytes) -> Job:
        job: Job = self.unpack(data)
        job.span.adopt()
        return job


def _fixture(name: str) -> object:
    """Stands in a pickle for the look-up that `_Unpickler` supplies."""
    raise pickle.UnpicklingError("Only a Packer can unpack a job.")


class _Pickler(cloudpickle.CloudPickler):
    """`persistent_id` would be simpler, but it is called for every string and number too."""

    def __init__(self, file: io.BytesIO, names: Mapping[int, str]) -> None:
        super().__init__(file)  # type: ignore[no-untyped-call]
        self._names = names

    def reducer_override(self, value: object) -> Any:
        kind = type(value)
        if kind in FIELDS:
            return kind, FIELDS[kind](value)
        if id(value) in self._names:
            return _fixture, (self._names[id(value)],)
        return super().reducer_override(value)  # type: ignore[no-untyped-call]


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, fixtures: Mapping[str, object]) -> None:
        super().__init__(file)
        self._fixtures = fixtures

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == (__name__, _fixture.__name__):
            return self._fixtures.__getitem__
        return super().find_class(module, name)
