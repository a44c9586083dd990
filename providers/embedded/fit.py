"""Fits a linear classifier to examples, and calibrates it on held text, or else on what each fold leaves out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from .blend import Floats, blend
from .features import features, letter_runs
from .model import Classifier, Vocabulary

FOLDS = 5
# With this many examples, a feature that only one of them has is noise.
PLENTY = 500
# Two examples are twins if the features that at most RARE examples have are this alike, by cosine.
RARE, TWINS = 10, 0.4
# Fewer lines of held text say less than the folds do.
LEAST_HELD = 100
Labelled = Sequence[tuple[str, str]]


class Fitted(NamedTuple):
    """Unless held text calibrated it, it comes with each example's fold, and its scores from the other folds."""

    classifier: Classifier
    folds: NDArray[np.intp] | None = None
    trial: Floats | None = None


def fit(taught: Labelled, held: Labelled = ()) -> Fitted:
    labels = tuple(sorted({label for _, label in taught}))
    found = [features(text) for text, _ in taught]
    runs = [{run for word in each.words for run in letter_runs(word)} for each in found]
    groups = [Counter(run for each in runs for run in each)]
    groups += [Counter(name for each in found for name in each[group]) for group in (1, 2, 3)]
    least = 2 if len(taught) >= PLENTY else 1
    kept = [sorted(name for name, count in group.items() if count >= least) for group in groups]
    counts = np.array([group[name] for group, names in zip(groups, kept, strict=True) for name in names], np.uint32)
    vocabulary = Vocabulary("\f".join(map("\n".join, kept)), counts, len(taught))

    matrix, truth = _table(taught, vocabulary, labels)
    weights, bias = _line(matrix, truth, len(labels))
    held = [(text, label) for text, label in held if label in labels]
    folds = trial = None
    if len(held) >= LEAST_HELD:
        held_matrix, held_truth = _table(held, vocabulary, labels)
        [sharpness], offsets = blend([held_matrix @ weights + bias], held_truth, offsets=True)
    else:
        folds = _folds(matrix[:, counts <= RARE])
        trial = _trial(matrix, truth, folds)
        [sharpness], offsets = blend([trial], truth, offsets=False)
        trial *= sharpness

    step = max(float(np.abs(weights).max(initial=0)), 1e-9) / 127
    # How familiar each example's words would be, had it been left out.
    shares = [np.mean([groups[1][word] > 1 for word in each.words] or [False]) for each in found]
    classifier = Classifier(
        labels=labels,
        vocabulary=vocabulary,
        weights=np.ascontiguousarray(np.round(weights / step), np.int8),
        step=float(step * sharpness),
        bias=bias * sharpness + offsets,
        least_familiar=min(0.6, float(np.quantile(shares, 0.03))),
        most_words=max(40, 2 * max(len(each.words) for each in found)),
    )
    return Fitted(classifier, folds, trial)


def _table(rows: Labelled, vocabulary: Vocabulary, labels: Sequence[str]) -> tuple[Any, NDArray[np.intp]]:
    """A sparse row of features for each text, and each label's number."""
    vectors = [vocabulary.vector(text) for text, _ in rows]
    values = np.concatenate([vector.values for vector in vectors])
    columns = np.concatenate([vector.columns for vector in vectors]).astype(np.int32)
    starts = np.cumsum([0, *(len(vector.columns) for vector in vectors)]).astype(np.int32)
    matrix = csr_matrix((values, columns, starts), (len(rows), len(vocabulary.counts)))
    matrix.sum_duplicates()
    return matrix, np.array([labels.index(label) for _, label in rows])


def _line(matrix: Any, truth: NDArray[np.intp], size: int) -> tuple[Floats, Floats]:
    """A column of weights and a bias for each label. A label with no example here is scored as a firm no."""
    weights, bias = np.zeros((matrix.shape[1], size)), np.full(size, -1.0)
    present = np.unique(truth)
    if len(present) > 1:
        model = LinearSVC(C=0.5, tol=0.01, dual=True, random_state=0).fit(matrix, truth)
        sides = np.array([-1, 1]) if len(present) == 2 else 1
        weights[:, present], bias[present] = model.coef_.T * sides, model.intercept_ * sides
    return weights, bias


def _folds(rare: Any) -> NDArray[np.intp]:
    """Twins share a fold. Apart, they would vouch for each other, or with opposite labels mislead each other."""
    unit = normalize(rare) if rare.shape[1] else rare
    _, families = connected_components(unit @ unit.T > TWINS, directed=False)
    return np.asarray(families % FOLDS, np.intp)


def _trial(matrix: Any, truth: NDArray[np.intp], folds: NDArray[np.intp]) -> Floats:
    """Each example's scores from a line that was fitted without its fold."""
    size = int(truth.max()) + 1
    scores = np.zeros((len(truth), size))
    for fold in np.unique(folds):
        weights, bias = _line(matrix[folds != fold], truth[folds != fold], size)
        scores[folds == fold] = matrix[folds == fold] @ weights + bias
    return scores
