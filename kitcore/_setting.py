"""A digest of everything that shapes a file's results, apart from the file and the store."""

from __future__ import annotations

import hashlib
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from . import providers, usecases
from .extract import SchemaCase
from .providers import identity_of
from .store import code_digest
from .types import AnyUseCase, Model, ModelRef

# Any other option counts, so one that is added later cannot be forgotten.
_SHAPE_NO_ANSWER = ("state", "defer_reporting", "cache", "trace", "concurrency", "limits", "batch")
# These count by what was loaded, and not by how it was named.
_LOADED = ("usecase", "schema", "model", "api_base", "rulebook", "as_of", "calibration", "examples")


def is_knowable(cases: Sequence[AnyUseCase], entries: Sequence[ModelRef]) -> bool:
    """A user's own use case or reader may rest on any module, file or service, so no digest could stand for it."""
    is_ours = (type(case) is SchemaCase or type(case).__module__.startswith(f"{usecases.__name__}.") for case in cases)
    return all(is_ours) and all(isinstance(entry, str | Model) for entry in entries)


class Setting:
    """Make it when the readers are opened, while the files are still those that they load.

    `loaded` holds what the options named: the rulebooks, the moment, the calibration and a schema's recipe.
    """

    def __init__(
        self, cases: Sequence[AnyUseCase], entries: Sequence[ModelRef], options: Mapping[str, Any], *loaded: object
    ) -> None:
        self._entries = entries
        given = {name: value for name, value in options.items() if value and name not in (*_SHAPE_NO_ANSWER, *_LOADED)}
        code = [(case.name, code_digest(case)) for case in cases]
        self._parts = (_installation(), code, sorted(given.items()), _content(options.get("examples")), loaded)

    @cached_property
    def digest(self) -> bytes:
        # The questions, their examples and the local readers' weights are among kitcore's own files.
        readers, _ = identity_of(self._entries, (), None)
        return hashlib.sha256(ascii((self._parts, readers)).encode()).digest()


def _content(path: str | None) -> str:
    with suppress(OSError):  # a reader that uses the file says what is wrong with it
        if path is not None:
            return hashlib.sha256(Path(path).read_bytes()).hexdigest()
    return ""


@cache
def _installation() -> str:
    """Python, the version of each library, and kitcore's own files, which differ in a clone before its version does."""
    found = [sys.version]
    for folder in sys.path:
        with suppress(OSError):
            found += [name for name in os.listdir(folder) if name.endswith(".dist-info")]
    for folder in (os.path.dirname(__file__), *providers.__path__, *usecases.__path__):
        found += _stamps(folder)
    return hashlib.sha256(ascii(sorted(set(found))).encode()).hexdigest()


def _stamps(folder: str) -> Iterator[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_file():
                yield f"{entry.path} {entry.stat().st_size} {entry.stat().st_mtime_ns}"
            elif entry.is_dir() and entry.name != "__pycache__":
                yield from _stamps(entry.path)
