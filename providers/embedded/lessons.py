"""What a question is taught from, and where what was fitted to that is kept."""

from __future__ import annotations

import hashlib
import os
import site
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from kitcore.types import ConfigError, Example, Passage, Question, load_examples

from .features import VERSION

KEPT_FOLDER = ".kitcore-fitted"
_BUILT_IN = Path(__file__).parents[2] / "usecases"
Arrays = Mapping[str, Any]


def seen(question: Question[Any], item: Example | Passage) -> str:
    """The text that the linear classifier is given."""
    if not item.subject:
        return item.text
    return question.focus(item.text, item.subject) if question.focus else f"{item.subject}: {item.text}"


@dataclass(frozen=True)
class Lessons:
    """`extra` are the question's examples in `extra_file`, which `examples=` names."""

    question: Question[Any]
    extra: tuple[Example, ...] = ()
    extra_file: Path | None = None

    def __post_init__(self) -> None:
        self._check(self.extra, "examples=")

    def _check(self, examples: tuple[Example, ...], source: object) -> None:
        unknown = {example.label for example in examples}.difference(self.question.labels)
        if unknown:
            name = self.question.name
            raise ConfigError(f"{source} gives {name} the label {min(unknown)!r}, which it does not have.")

    @cached_property
    def taught(self) -> dict[str, Example]:
        """By the text that is seen. A later example of a text, such as a correction, replaces an earlier one."""
        return {seen(self.question, example): example for example in (*self.question.labelled, *self.extra)}

    @cached_property
    def held(self) -> tuple[Example, ...]:
        """Labelled text that is not learnt from, and sets how sure a reader may be."""
        if len(self._files) < 2:
            return ()
        found = load_examples(self._files[1])
        held = (*found.get(None, ()), *found.get(self.question.name, ()))
        self._check(held, self._files[1])
        return tuple(example for example in held if seen(self.question, example) not in self.taught)

    @cached_property
    def _files(self) -> list[Path]:
        """The question's own examples, and then its held text, as far as they are in files."""
        own = self.question.examples
        if not isinstance(own, Path) or not own.is_file():
            return []
        held = own.with_suffix(".held.jsonl")
        return [own, held] if held.is_file() else [own]

    @property
    def shipped_file(self) -> Path | None:
        """Where `python -m kitcore.providers.embedded` saves the question's classifier."""
        return self._files[0].with_name(f"{self.question.name}.npz") if self._files else None

    @cached_property
    def digest(self) -> str:
        """Differs once the labels or any example does. It is quick, as it parses no file."""
        question = self.question
        found = hashlib.sha256(repr((VERSION, question.name, sorted(map(str, question.labels)))).encode())
        for file in self._files:
            found.update(file.read_bytes().replace(b"\r\n", b"\n"))
        for text, label, subject in self.extra if self._files else (*question.labelled, *self.extra):
            found.update(ascii((text, str(label), subject)).encode())
        return found.hexdigest()

    @cached_property
    def shipped(self) -> Arrays | None:
        return load(self.shipped_file, self.digest) if self.shipped_file else None

    def kept(self, reader: str, made_from: object, fit: Callable[[], Arrays]) -> Arrays:
        """What `fit` gives, kept for the next start if the examples are in a file and there is somewhere to write."""
        beside = self.extra_file or next(iter(self._files), None)
        if beside is None:
            return fit()
        folder = _kept_folder(beside)
        if folder is None:
            return fit()
        path = folder / quote(f"{beside.stem}.{self.question.name}.{reader}.npz", safe="")
        # The texts as they are seen show an edit to the question's `focus`, too.
        key = hashlib.sha256(ascii((self.digest, list(self.taught), made_from)).encode()).hexdigest()
        arrays = load(path, key)
        if arrays is None:
            arrays = fit()
            with suppress(OSError):
                _keep(path, key, arrays)
        return arrays


def _kept_folder(examples: Path) -> Path | None:
    """Beside the examples, unless they were installed. A package's folder is its installer's to write."""
    installed = [str(_BUILT_IN), *site.getsitepackages(), site.getusersitepackages()]
    if not any(examples.resolve().is_relative_to(Path(folder).resolve()) for folder in installed):
        return examples.parent / KEPT_FOLDER
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    return cache / "kitcore" if cache.is_absolute() else None  # an account may have no home


def load(path: Path, key: str) -> Arrays | None:
    """The file's arrays, if it is whole and was fitted to what `key` stands for."""
    with (
        suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error),
        np.load(path, allow_pickle=False) as saved,
    ):
        if str(saved["key"]) == key:
            return dict(saved)
    return None


def _keep(path: Path, key: str, arrays: Arrays) -> None:
    """It holds words of the examples, so only its owner can read it and git passes it by."""
    path.parent.mkdir(parents=True, exist_ok=True)
    (path.parent / ".gitignore").write_text("*\n")
    handle, draft = tempfile.mkstemp(dir=path.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            np.savez_compressed(file, key=key, **arrays)
        os.replace(draft, path)  # another process may be reading it
    finally:
        Path(draft).unlink(missing_ok=True)
