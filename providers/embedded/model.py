"""A fitted classifier, scored straight from its weights. scikit-learn is needed only to fit one."""

from __future__ import annotations

import math
from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .features import features, letter_runs
from .lessons import Arrays

# The vocabulary has a block for each group of features, which counts so much.
GROUP_WEIGHTS = (1.0, 1.0, 1.0, 0.7)
_GROUPS = np.arange(len(GROUP_WEIGHTS))
# A word is common if this share of the examples have it.
COMMON = 0.005


class Vector(NamedTuple):
    columns: NDArray[np.intp]
    values: NDArray[np.float64]
    words: int
    # The share of its words that the examples have, and whether any of those is common there.
    familiar: float
    common: bool


class Vocabulary:
    """TF-IDF in which unknown features count towards the length, so that strange text gets weak scores.

    Features come in sets, whose order differs from process to process. So every term is rounded to single precision
    and added in double precision, where such sums are exact and their order cannot show.
    """

    def __init__(self, names: str, counts: NDArray[np.uint32], texts: int) -> None:
        self.names, self.counts, self.texts = names, counts, texts
        self._idf = (np.log((1 + texts) / (1 + counts)) + 1).astype(np.float32)
        # One more column stands for every unknown feature.
        self._unknown = len(counts)
        self._squares = np.append(self._idf**2, np.float32((math.log((1 + texts) / 2) + 1) ** 2))
        self._columns: list[dict[str, int]] = []
        for block in names.split("\f"):
            start, listed = sum(map(len, self._columns)), block.split("\n") if block else []
            self._columns.append(dict(zip(listed, range(start, start + len(listed)), strict=True)))
        self._words = frozenset(name for name in self._columns[1] if " " not in name) - {"0"}
        is_common = (counts >= COMMON * texts).tolist()
        self._common = frozenset(word for word in self._words if is_common[self._columns[1][word]])
        self._runs = lru_cache(maxsize=8192)(lambda word: self._look_up(0, letter_runs(word)))
        # Several questions often ask about one text.
        self.vector = lru_cache(maxsize=64)(self._vector)

    def _look_up(self, group: int, names: Iterable[str]) -> bytes:
        """Their columns, packed so that they are cheap to join."""
        return array("q", list(map(self._columns[group].get, names, repeat(self._unknown)))).tobytes()

    def _vector(self, text: str) -> Vector:
        words, *others = features(text)
        packed = [b"".join(map(self._runs, words)), *map(self._look_up, (1, 2, 3), others)]
        columns = np.frombuffer(b"".join(packed), np.int64)
        groups = _GROUPS.repeat([len(each) // columns.itemsize for each in packed])
        squares = np.bincount(groups, self._squares.take(columns), len(_GROUPS)).tolist()
        scales = [weight / math.sqrt(square or 1) for weight, square in zip(GROUP_WEIGHTS, squares, strict=True)]
        is_known = columns != self._unknown
        columns = columns[is_known]
        values = self._idf.take(columns) * np.array(scales, np.float32).take(groups[is_known])
        letters = len(words) - ("0" in words)
        familiar = len(words & self._words) / letters if letters else 0
        return Vector(columns, values.astype(np.float64), len(words), familiar, not self._common.isdisjoint(words))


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
        sums = vector.values.dot(self.weights.take(vector.columns, axis=0))
        scores: list[float] = (sums * self.step + self.bias).tolist()
        return scores

    def is_strange(self, vector: Vector) -> bool:
        # A few examples in another language make its small words known, and teach none of its meanings.
        if vector.familiar < 1 and not vector.common:
            return True
        return vector.familiar < self.least_familiar or vector.words > self.most_words

    def arrays(self) -> Arrays:
        return {
            "labels": np.array(self.labels),
            "names": np.frombuffer(self.vocabulary.names.encode(), np.uint8),
            "counts": self.vocabulary.counts,
            "weights": self.weights,
            "bias": self.bias,
            "figures": np.array([self.vocabulary.texts, self.step, self.least_familiar, self.most_words]),
        }

    @classmethod
    def of(cls, arrays: Arrays) -> Classifier:
        texts, step, least_familiar, most_words = arrays["figures"].tolist()
        vocabulary = _shared(arrays["names"].tobytes().decode(), arrays["counts"].tobytes(), int(texts))
        labels = tuple(arrays["labels"].tolist())
        return cls(labels, vocabulary, arrays["weights"], step, arrays["bias"], least_familiar, int(most_words))
