"""The weights that this project trained: changes to the transformer, and a head for each built-in question."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kitcore.types import Question

from .transformer import Vectors

FILE = Path(__file__).with_name("tuned.npz")
VERSION = 1
# A change is rounded to one of this many steps on each side of zero, by column.
STEPS = 31


def head_key(question: Question[Any]) -> str:
    """A head serves the question that it was tuned for: the same name, words and labels."""
    return hashlib.sha256(ascii((question.name, question.ask, sorted(map(str, question.labels)))).encode()).hexdigest()


class Head(NamedTuple):
    """Log-odds are `vector @ weights + bias`, plus `linear` times the embedded reader's. Labels are sorted."""

    weights: Vectors
    bias: Vectors
    linear: float


class Tuned:
    def __init__(self, path: Path) -> None:
        self._path = path
        with np.load(path, allow_pickle=False) as saved:
            # The digest of the pretrained files that the changes apply to.
            self.base = str(saved["base"])
            self.heads = {
                key: Head(saved[f"weights {key}"], saved[f"bias {key}"], float(saved[f"linear {key}"]))
                for key in _names(saved, "weights")
            }

    def changes(self) -> dict[str, Vectors]:
        with np.load(self._path, allow_pickle=False) as saved:
            return {name: saved[f"steps {name}"] * saved[f"step {name}"] for name in _names(saved, "steps")}

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self._path.read_bytes()).hexdigest()


def _names(saved: Mapping[str, Any], kind: str) -> list[str]:
    return [name.partition(" ")[2] for name in saved if name.startswith(f"{kind} ")]


def save(path: Path, base: str, changes: Mapping[str, Vectors], heads: Mapping[str, Head]) -> None:
    arrays: dict[str, Any] = {"v": VERSION, "base": base}
    for name, change in changes.items():
        step = np.maximum(np.abs(change).max(axis=0), 1e-12) / STEPS
        arrays[f"steps {name}"] = np.round(change / step).astype(np.int8)
        arrays[f"step {name}"] = step.astype(np.float32)
    for key, head in heads.items():
        arrays |= {f"{part} {key}": np.float32(value) for part, value in head._asdict().items()}
    np.savez_compressed(path, **arrays)
