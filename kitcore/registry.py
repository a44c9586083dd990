"""Finds use cases by name, object or path."""

from __future__ import annotations

import hashlib
import importlib
import importlib.util
import os
import pkgutil
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from .types import AnyUseCase, ConfigError, UseCase, UseCaseRef

ENTRY_POINTS = "kitcore.usecases"
FROM_FILE = "kitcore_usecase_"


@cache
def installed() -> Mapping[str, AnyUseCase]:
    """The bundled use cases, then those that other packages declare as entry points."""
    from importlib.metadata import entry_points

    package = importlib.import_module("kitcore.usecases")
    modules = (module.name for module in pkgutil.iter_modules(package.__path__) if module.ispkg)
    found = [importlib.import_module(f"{package.__name__}.{name}").usecase for name in modules]
    for entry in entry_points(group=ENTRY_POINTS):
        try:
            found.append(entry.load())
        except Exception as error:
            raise ConfigError(f"The entry point {entry.value} failed to load: {error!r}. Mend or remove it.") from error
    return {usecase.name: usecase for usecase in map(_instance, found)}


def named(name: str) -> AnyUseCase:
    if name not in installed():
        raise ConfigError(f"No use case is named {name!r}. Use one of {', '.join(installed())}, or a .py file.")
    return installed()[name]


def load_usecase(ref: UseCaseRef) -> AnyUseCase:
    """The use case with this name, in this `.py` file, or of this class."""
    if isinstance(ref, os.PathLike) or (isinstance(ref, str) and ref.endswith(".py")):
        return _from_file(Path(ref).resolve())
    return named(ref) if isinstance(ref, str) else _instance(ref)


def chosen(refs: UseCaseRef | Sequence[UseCaseRef] | None) -> list[AnyUseCase]:
    if not refs:
        return []
    return [load_usecase(ref) for ref in (refs if isinstance(refs, Sequence) and not isinstance(refs, str) else [refs])]


def _instance(found: object) -> AnyUseCase:
    if isinstance(found, type) and issubclass(found, UseCase):
        try:
            found = found()
        except TypeError as error:
            raise ConfigError(f"That use case is incomplete: {error}") from None
    if not isinstance(found, UseCase):
        raise ConfigError(f"usecase= takes a name, a .py file or a kitcore.UseCase, not {found!r}.")
    if missing := [name for name in ("name", "record", "answer") if not hasattr(found, name)]:
        raise ConfigError(f"{type(found).__name__} must set {' and '.join(missing)}.")
    return found


@cache
def _from_file(path: Path) -> AnyUseCase:
    name = f"{FROM_FILE}{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None or not path.is_file():
        raise ConfigError(f"{path} is not a Python file. `kitcore new NAME` writes one.")
    # Registered, so that its answers can be pickled.
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise ConfigError(f"{path} failed to load: {error!r}") from error
    if not hasattr(module, "usecase"):
        raise ConfigError(f"{path} must set `usecase` to its kitcore.UseCase.")
    return _instance(module.usecase)
