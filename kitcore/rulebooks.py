"""Gives each use case its rulebook."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from .types import AnyUseCase, ConfigError, PathLike, Rulebook, explain, read_toml


@cache
def _defaults(folder: Path | None) -> dict[str, Any]:
    return read_toml(folder / "rulebook.toml") if folder and (folder / "rulebook.toml").is_file() else {}


def rulebooks(usecases: Iterable[AnyUseCase], given: PathLike | Mapping[str, Any] | None) -> dict[str, Rulebook]:
    """Each use case's defaults, under the user's top-level keys, under the user's table for it."""
    by_name = {usecase.name: usecase for usecase in usecases}
    where = "The rulebook" if given is None or isinstance(given, Mapping) else str(given)
    changes = dict(given or {}) if given is None or isinstance(given, Mapping) else read_toml(given)
    known = {key for usecase in by_name.values() for key in usecase.rulebook.model_fields}
    for key, value in changes.items():
        if key not in known and not (key in by_name and isinstance(value, Mapping)):
            raise ConfigError(f"{where} has the unknown key {key!r}. The keys are: {', '.join(sorted(known))}.")
    books = {}
    for name, usecase in by_name.items():
        shared = {key: value for key, value in changes.items() if key in usecase.rulebook.model_fields}
        try:
            books[name] = usecase.rulebook.model_validate(_defaults(usecase.folder) | shared | changes.get(name, {}))
        except ValidationError as error:
            raise ConfigError(f"{where}, [{name}]: {explain(error)}") from None
    return books
