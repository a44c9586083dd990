"""A fitted classifier, scored straight from its weights. scikit-learn is needed only to fit one."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kitcore.types import Reading

from .features import features, letter_runs

# A reading is sure when its calibrated probability reaches this. An unsure one keeps the likeliest labels that
# together reach the second figure.
SURE = 0.9
COVERED = 0.95
# The vocabulary has a block for each group of features, which counts so much.
GROUP_WEIGHTS = (1.0, 1.0, 1.0, 0.7)


class Vector(NamedTuple):
    columns: NDArray[np.intp]
    values: NDArray[np.float64]
    words: int
    familiar: float


class Vocabulary:
    """TF-IDF in which unknown features count towards the length, so that strange text gets weak scores.

    Features come in sets, whose order differs from process to process. So every term is rounded to single precision
    and added in double precision, where such sums are exact and their order cannot show.
    """

    def __init__(self, names: str, counts: NDArray[np.uint32], texts: int) -> None:
        self.names, self.counts, self.texts = names, counts, texts
        self._idf = (np.log((1 + texts) / (1 + counts)) + 1).astype(np.float32)
        self._squares: list[float] = (self._idf**2).tolist()
        self._unknown = float(np.float32((math.log((1 + texts) / 2) + 1) ** 2))
        self._columns: list[dict[str, int]] = []
        for block in names.split("\f"):
            start, listed = sum(map(len, self._columns)), block.split("\n") if block else []
            self._columns.append(dict(zip(listed, range(start, start + len(listed)), strict=True)))
        self._word = lru_cache(maxsize=8192)(lambda word: self._look_up(0, letter_runs(word)))
        # Several questions often ask about one text.
        self.vector = lru_cache(maxsize=64)(self._vector)

    def _look_up(self, group: int, names: Iterable[str]) -> tuple[list[int], float]:
        """The known columns, and the squared length."""
        found = list(map(self._columns[group].get, names))
        known = [column for column in found if column is not None]
        return known, sum(map(self._squares.__getitem__, known)) + self._unknown * (len(found) - len(known))

    def _vector(self, text: str) -> Vector:
        words, *others = features(text)
        runs = list(map(self._word, words))
        groups = [([column for known, _ in runs for column in known], sum(square for _, square in runs))]
        groups += [self._look_up(group, names) for group, names in enumerate(others, 1)]
        columns = np.array([column for known, _ in groups for column in known], dtype=np.intp)
        scales = [weight / math.sqrt(square or 1) for weight, (_, square) in zip(GROUP_WEIGHTS, groups, strict=True)]
        values = self._idf[columns] * np.array(scales, np.float32).repeat([len(known) for known, _ in groups])
        letters = [word for word in words if word != "0"]
        familiar = sum(word in self._columns[1] for word in letters) / len(letters) if letters else 0
        return Vector(columns, values.astype(np.float64), len(words), familiar)


@lru_cache(maxsize=16)
def _shared(names: str, counts: bytes, texts: int) -> Vocabulary:
    return Vocabulary(names, np.frombuffer(counts, np.uint32), texts)


@dataclass(frozen=True)
class Classifier:
    """`weights * step + bias` are calibrated log-odds. Text past the last two bounds is unlike the examples."""

    labels: tuple[str, ...]
    vocabulary: Vocabulary
    weights: NDArray[np.int8]
    step: float
    bias: NDArray[np.float64]
    least_familiar: float
    most_words: int

    def scores(self, vector: Vector) -> list[float]:
        sums = vector.values @ self.weights.take(vector.columns, axis=0)
        scores: list[float] = (sums * self.step + self.bias).tolist()
        return scores

    def read(self, text: str) -> Reading:
        scores = self.scores(vector := self.vocabulary.vector(text))
        top = max(scores)
        odds = [math.exp(score - top) for score in scores]
        total, best = sum(odds), self.labels[scores.index(top)]
        if not vector.familiar or vector.familiar < self.least_familiar or vector.words > self.most_words:
            return Reading(label=best if vector.familiar else None, sure=False)
        confidence = math.floor(1000 / total) / 1000
        if confidence >= SURE:
            return Reading(label=best, confidence=confidence)
        candidates, covered = [], 0.0
        for weight, label in sorted(zip(odds, self.labels, strict=True), reverse=True):
            if covered < COVERED:
                candidates.append(label)
                covered += weight / total
        return Reading(label=best, sure=False, confidence=confidence, candidates=tuple(candidates))

    def save(self, path: Path, key: str) -> None:
        np.savez_compressed(
            path,
            key=key,
            labels=self.labels,
            names=np.frombuffer(self.vocabulary.names.encode(), np.uint8),
            counts=self.vocabulary.counts,
            weights=self.weights,
            bias=self.bias,
            figures=[self.vocabulary.texts, self.step, self.least_familiar, self.most_words],
        )

    @classmethod
    def load(cls, path: Path, key: str) -> Classifier | None:
        """The saved classifier, if it was fitted to what `key` stands for."""
        if not path.is_file():
            return None
        with np.load(path, allow_pickle=False) as saved:
            if str(saved["key"]) != key:
                return None
            texts, step, least_familiar, most_words = saved["figures"].tolist()
            vocabulary = _shared(saved["names"].tobytes().decode(), saved["counts"].tobytes(), int(texts))
            labels = tuple(saved["labels"].tolist())
            return cls(labels, vocabulary, saved["weights"], step, saved["bias"], least_familiar, int(most_words))
