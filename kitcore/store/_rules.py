"""What a stored verdict was made by: a rulebook, and a use case's code."""

from __future__ import annotations

import hashlib
import sys
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, get_args

from pydantic_core import from_json

from ..rulebooks import rulebooks
from ..types import AnyUseCase, Rulebook, UseCase
from ._database import Database
from ._rows import digest


class Book(NamedTuple):
    """A stored rulebook."""

    rules: Rulebook
    hash: str

    @classmethod
    def keep(cls, rules: Rulebook, db: Database) -> Book:
        # The keys that say how files are spelled have done their work in the record, and shape no verdict.
        settings = rules.model_dump_json(exclude=set(Rulebook.model_fields))
        db.run("INSERT INTO rulebooks VALUES (?, ?) ON CONFLICT DO NOTHING", (digest(settings), settings))
        return cls(rules, digest(settings))

    @classmethod
    def load(cls, db: Database, usecase: AnyUseCase, key: str) -> Book:
        """Keys that the use case has gained since take their defaults, and those that it has lost are dropped."""
        [(settings,)] = db.run("SELECT settings FROM rulebooks WHERE hash = ?", (key,))
        known = {name: value for name, value in from_json(settings).items() if name in usecase.rulebook.model_fields}
        return cls(rulebooks([usecase], {usecase.name: known})[usecase.name], key)


@lru_cache(maxsize=64)
def code_digest(usecase: AnyUseCase) -> str:
    """Differs once a file that defines the use case, its answer or its record is edited."""
    own = [kind for kind in type(usecase).__mro__ if issubclass(kind, UseCase) and kind is not UseCase]
    kinds = (*own, usecase.record, *(get_args(usecase.answer) or [usecase.answer]))
    return digest(" ".join(sorted({_module_digest(kind.__module__) for kind in kinds})))


@lru_cache(maxsize=256)
def _module_digest(name: str) -> str:
    file = Path(getattr(sys.modules.get(name), "__file__", None) or "")
    found = hashlib.sha256()
    with suppress(OSError):  # a class typed at a prompt has no file
        for path in sorted(file.parent.glob("*.py")) if file.name == "__init__.py" else [file]:
            found.update(path.read_bytes())
    return found.hexdigest()
