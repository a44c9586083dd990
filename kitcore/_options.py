"""The options of `Kit`, `read` and `read_many`."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from typing import Any, TypedDict

from .engine import Sink
from .layout import Spelling, parse_moment
from .types import LOCAL_READERS, ConfigError, Limits, Model, ModelRef, PageReader, PathLike, Reader, UseCaseRef


class Settings(TypedDict, total=False):
    """Every option but `schema`, which gives the result its type. docs/api.md describes each."""

    usecase: UseCaseRef | Sequence[UseCaseRef] | None
    model: ModelRef | Sequence[ModelRef] | None
    api_base: str | None
    api_key: str | None
    concurrency: int | None
    limits: Limits | None
    rulebook: PathLike | Mapping[str, Any] | None
    encoding: str | None
    as_of: str | date | datetime | None
    state: PathLike | None
    defer_reporting: bool | None
    cache: PathLike | None
    trace: PathLike | Sink | None
    extract: bool | None
    each_row: bool | None
    send_contacts: bool | None
    examples: PathLike | None
    batch: bool | Callable[[dict[str, Any]], None] | None
    calibration: PathLike | None
    audit: float | None
    dry_run: Callable[[dict[str, Any]], None] | None


class Options(Settings, total=False):
    """`None` means the default."""

    schema: Any


def check(options: Options) -> None:
    if unknown := sorted(set(options) - set(Options.__annotations__)):
        raise ConfigError(f"Unknown option {unknown[0]!r}. The options are: {', '.join(Options.__annotations__)}.")
    concurrency = options.get("concurrency")
    if concurrency is not None and (not isinstance(concurrency, int) or concurrency < 1):
        raise ConfigError(f"concurrency must be a whole number of at least 1, not {concurrency!r}.")
    for name in ("state", "cache", "trace", "examples", "calibration"):
        path = options.get(name)
        # `open` would take True for standard output, and close it.
        if not isinstance(path, str | os.PathLike | None) and not (name == "trace" and callable(path)):
            raise ConfigError(f"{name}= takes a file's path, not {path!r}.")
    if not (isinstance(options.get("batch"), bool | None) or callable(options.get("batch"))):
        raise ConfigError("batch= takes True, or a function to tell of each job's progress.")
    audit = options.get("audit")
    if audit is not None and (isinstance(audit, bool) or not isinstance(audit, int | float) or not 0 <= audit <= 1):
        raise ConfigError(f"audit is a share from 0 to 1, such as 0.02, not {audit!r}.")
    if not isinstance(options.get("limits"), Limits | None):
        raise ConfigError("limits= takes a kitcore.Limits(...).")
    if options.get("schema") is not None:
        for name in ("usecase", "extract"):
            if options.get(name):
                raise ConfigError(f"schema= reads without a use case, so {name}= cannot apply. Drop one of the two.")


def model_entries(options: Options) -> list[ModelRef]:
    """The cascade, with each litellm string made a `Model` that holds the bare `api_base` and `api_key`."""
    entries = [Model(entry) if _is_litellm(entry) else entry for entry in _listed_models(options)]
    remote = [entry for entry in entries if isinstance(entry, Model)]
    base, key = options.get("api_base"), options.get("api_key")
    if (base or key) and not remote:
        raise ConfigError("api_base and api_key need a litellm model, such as model='anthropic/claude-haiku-4-5'.")
    if options.get("batch") and not remote:
        raise ConfigError("batch needs a litellm model of OpenAI, Azure or Gemini, such as model='openai/gpt-6-luna'.")
    if (base or key) and len(remote) > 1:
        raise ConfigError(
            "A bare api_key or api_base could reach the wrong provider. Put each in a kitcore.Model(...)."
        )
    reads_pages = options.get("schema") is not None or options.get("extract")
    if reads_pages and not any(isinstance(entry, Model | PageReader) for entry in entries):
        raise ConfigError(
            "schema= and extract= need a litellm model, such as model='anthropic/claude-haiku-4-5',"
            " or a reader with a `fill` method."
        )
    return [
        replace(entry, api_base=entry.api_base or base, api_key=entry.api_key or key)
        if isinstance(entry, Model)
        else entry
        for entry in entries
    ]


def _listed_models(options: Options) -> list[Any]:
    given = options.get("model")
    if given is None:
        given = [name.strip() for name in os.environ.get("KITCORE_MODEL", "").split(",") if name.strip()] or "embedded"
    listed = list(given) if isinstance(given, Sequence) and not isinstance(given, str) else [given]
    if not listed or not all(isinstance(entry, str | Model | Reader | PageReader) and entry != "" for entry in listed):
        raise ConfigError(
            'model= takes "embedded", "encoder", "none", a litellm string, a Model, a Reader, or a list of those.'
        )
    return listed


def _is_litellm(entry: object) -> bool:
    return isinstance(entry, str) and entry not in LOCAL_READERS


def as_moment(given: str | date | datetime | None, name: str = "as_of") -> datetime | None:
    if given is None or isinstance(given, datetime):
        return given
    if given in ("now", "today"):
        return datetime.now().astimezone().replace(microsecond=0)
    try:
        return parse_moment(str(given), Spelling())
    except ValueError:
        raise ConfigError(f"{name} is {given!r}. Write it as 2026-08-20, 2026-08-20T14:00+10:00 or now.") from None
