"""A fitted classifier, scored straight from its weights. scikit-learn is needed only to fit one."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .features import features, letter_runs
from .lessons import Arrays

# The vocabulary has a block for each group of features, which counts so much.
GROUP_WEIGHTS = (1.0, 1.0, 1.0, 0.7)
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
        self._squares: list[float] = (self._idf**2).tolist()
        self._unknown = float(np.float32((math.log((1 + texts) / 2) + 1) ** 2))
        self._columns: list[dict[str, int]] = []
        for block in names.split("\f"):
            start, listed = sum(map(len, self._columns)), block.split("\n") if block else []
            self._columns.append(dict(zip(listed, range(start, start + len(listed)), strict=True)))
        self._is_common: list[bool] = (counts >= COMMON * texts).tolist()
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
        known = [self._columns[1][word] for word in letters if word in self._columns[1]]
        familiar = len(known) / len(letters) if letters else 0
        common = any(map(self._is_common.__getitem__, known))
        return Vector(columns, values.astype(np.float64), len(words), familiar, common)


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
