"""Finds use cases by name, object or path, and schemas by path."""

from __future__ import annotations

import hashlib
import importlib
import importlib.util
import os
import pkgutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from types import GenericAlias, ModuleType
from typing import Any, get_args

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


def file_of(usecase: AnyUseCase) -> Path | None:
    """The file that it was loaded from, or that its schema was."""
    for kind in (type(usecase), *(get_args(usecase.answer) or [usecase.answer])):
        if kind.__module__.startswith(FROM_FILE):
            return Path(str(sys.modules[kind.__module__].__file__))
    return None


def samples_of(usecases: Iterable[AnyUseCase]) -> list[Path]:
    """`sample` in each one's `folder`, or else the folder that `kitcore new` puts beside its file."""
    folders = []
    for usecase in usecases:
        file = file_of(usecase)
        if usecase.folder:
            folders.append(usecase.folder / "sample")
        elif file:
            folders.append(file.with_name(f"{file.stem}_sample"))
    return [folder for folder in folders if folder.is_dir()]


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
    module = _module(path)
    if not hasattr(module, "usecase"):
        raise ConfigError(f"{path} must set `usecase` to its kitcore.UseCase.")
    return _instance(module.usecase)


def load_schema(ref: str) -> Any:
    """The class that `FILE.py:Class` names, or a list of it for `FILE.py:list[Class]`."""
    file, _, wanted = ref.rpartition(":")
    if not file.endswith(".py"):
        raise ConfigError(f"Name a schema by its file and class, as in invoice.py:Invoice, and not as {ref!r}.")
    is_list = wanted.startswith("list[") and wanted.endswith("]")
    name = wanted[len("list[") : -1] if is_list else wanted
    found = getattr(_module(Path(file).resolve()), name, None)
    if found is None:
        raise ConfigError(f"{file} has no class {name!r}.")
    return GenericAlias(list, found) if is_list else found


@cache
def _module(path: Path) -> ModuleType:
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
    return module
