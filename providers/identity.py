"""What a cascade's readings depend on, for a calibration to be tied to."""

from __future__ import annotations

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from kitcore.types import Model, ModelRef, PathLike, Question, reader_name

from .local import local_reader
from .profiles import profile_of

# These change what a call costs or how long it takes, and no label.
_NOT_SHAPING = {"prices", "concurrency", "cache_prefix"}


def identity_of(
    entries: Sequence[ModelRef], questions: Sequence[Question[Any]], examples: PathLike | None
) -> tuple[list[Any], list[Any]]:
    """Plain data that differs once the readers do, and the same for the examples."""
    readers: list[Any] = [version("kitcore"), *map(_identity, entries)]
    taught: list[Any] = [[question.name, question.ask, list(question.labels.items())] for question in questions]
    if "encoder" in entries:
        encoder = local_reader("encoder", examples)
        readers += [encoder.weights_digest(question) for question in questions]
    if _learns(entries):
        embedded = local_reader("embedded", examples)
        taught += [embedded.lessons(question).digest for question in questions]
    return readers, taught


def taught_texts(
    entries: Sequence[ModelRef], questions: Sequence[Question[Any]], examples: PathLike | None
) -> set[str]:
    """The texts whose labels the readers were told, apart from the examples that ship with a use case."""
    if not _learns(entries):
        return set()
    embedded = local_reader("embedded", examples)
    found: set[str] = set()
    for question in questions:
        lessons = embedded.lessons(question)
        found.update(example.text for example in (() if lessons.shipped else lessons.taught.values()))
    return found


def _learns(entries: Sequence[ModelRef]) -> bool:
    return any(isinstance(entry, str | Model) and entry != "none" for entry in entries)


def _identity(entry: ModelRef) -> Any:
    if isinstance(entry, str):
        return entry
    if isinstance(entry, Model):
        profile = profile_of(entry).model_dump(mode="json", exclude=_NOT_SHAPING)
        return [entry.name, entry.api_base, dict(entry.params), profile]
    return [type(entry).__qualname__, reader_name(entry), bool(getattr(entry, "weak", False))]
