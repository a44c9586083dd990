"""A head that needs no tuning: kernel ridge regression from the pretrained vectors of examples to their labels."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .transformer import Vectors

# Changing this file calls for a new version, so that what was kept is fitted again.
VERSION = 1
# Both were chosen on the training and validation rows of three public sets of messages.
SHARPNESS, RIDGE = 2.0, 0.1
# Text is strange if it is further from every example than this share of the examples are from the rest.
STRANGE_SHARE = 0.01


class Kernel(NamedTuple):
    """`anchors` are unit vectors, and `weights` has a row for each and a column for each label."""

    anchors: Vectors
    weights: Vectors
    least_cosine: float

    def scores(self, vector: Vectors) -> tuple[Vectors, bool]:
        """Each label's score, and whether the text is strange."""
        cosines = self.anchors @ unit(vector)
        return _likeness(cosines) @ self.weights, bool(cosines.max() < self.least_cosine)


def unit(vectors: Vectors) -> Vectors:
    scaled: Vectors = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return scaled


def _likeness(cosines: Vectors) -> Vectors:
    likeness: Vectors = np.exp(SHARPNESS * (cosines - 1))
    return likeness


def fit(vectors: Vectors, truth: NDArray[np.intp], folds: NDArray[np.intp]) -> tuple[Kernel, Vectors]:
    """The head, and the scores that the first rows would get without their fold. Later rows are in no fold."""
    from scipy.linalg import lapack, solve

    anchors = unit(vectors)
    wanted = np.eye(truth.max() + 1, dtype=np.float32)[truth]
    cosines = anchors @ anchors.T
    members = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    nearest = [np.delete(cosines[rows], rows, axis=1).max(axis=1) for rows in members]
    least_cosine = float(np.quantile(np.concatenate(nearest), STRANGE_SHARE)) if members else 0

    gram = _likeness(cosines)
    gram[np.diag_indices_from(gram)] += RIDGE
    factor, _ = lapack.spotrf(gram.T, overwrite_a=True)
    weights, _ = lapack.spotrs(factor, wanted)
    # One inverse gives what each fold would score had it been left out. Only its upper half is filled in.
    inverse, _ = lapack.spotri(factor, overwrite_c=True)
    trial = wanted[: len(folds)].copy()
    for rows in members:
        trial[rows] -= solve(inverse[np.ix_(rows, rows)], weights[rows], assume_a="pos")
    return Kernel(anchors, np.ascontiguousarray(weights), least_cosine), trial
