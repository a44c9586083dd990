"""Fits a linear classifier to examples, and calibrates it on the ones that each fold leaves out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components
from scipy.special import log_softmax
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from .features import features, letter_runs
from .model import Classifier, Vocabulary

FOLDS = 5
# With this many examples, a feature that only one of them has is noise.
PLENTY = 500
# Two examples are twins if the features that at most RARE examples have are this alike, by cosine.
RARE, TWINS = 10, 0.4
Floats = NDArray[np.float64]


def fit(texts: Sequence[str], answers: Sequence[str]) -> Classifier:
    labels = tuple(sorted(set(answers)))
    truth = np.array([labels.index(answer) for answer in answers])
    found = list(map(features, texts))
    groups = [Counter(run for each in found for run in {r for word in each.words for r in letter_runs(word)})]
    groups += [Counter(name for each in found for name in each[group]) for group in (1, 2, 3)]
    kept = [sorted(name for name, n in group.items() if n > (len(texts) >= PLENTY)) for group in groups]
    counts = np.array([group[name] for group, names in zip(groups, kept, strict=True) for name in names], np.uint32)
    vocabulary = Vocabulary("\f".join(map("\n".join, kept)), counts, len(texts))

    vectors = list(map(vocabulary.vector, texts))
    values, columns = np.concatenate([v.values for v in vectors]), np.concatenate([v.columns for v in vectors])
    starts = np.cumsum([0, *(len(vector.columns) for vector in vectors)])
    matrix = csr_matrix((values, columns.astype(np.int32), starts.astype(np.int32)), (len(texts), len(counts)))
    matrix.sum_duplicates()

    weights, bias = _line(matrix, truth, len(labels))
    sharpness = _sharpness(matrix, truth, _folds(matrix[:, counts <= RARE]))
    step = max(float(np.abs(weights).max(initial=0)), 1e-9) / 127
    # How familiar each example's words would be, had it been left out.
    shares = [np.mean([groups[1][word] > 1 for word in each.words] or [False]) for each in found]
    return Classifier(
        labels=labels,
        vocabulary=vocabulary,
        weights=np.ascontiguousarray(np.round(weights / step), np.int8),
        step=step * sharpness,
        bias=bias * sharpness,
        least_familiar=min(0.6, float(np.quantile(shares, 0.01))),
        most_words=max(40, 2 * max(len(each.words) for each in found)),
    )


def _line(matrix: Any, truth: NDArray[np.intp], size: int) -> tuple[Floats, Floats]:
    """A column of weights and a bias for each label. A label with no example here is scored as a firm no."""
    weights, bias = np.zeros((matrix.shape[1], size)), np.full(size, -1.0)
    if len(present := np.unique(truth)) > 1:
        model = LinearSVC(C=0.5, tol=0.01, dual=True, random_state=0).fit(matrix, truth)
        sides = np.array([-1, 1]) if len(present) == 2 else 1
        weights[:, present], bias[present] = model.coef_.T * sides, model.intercept_ * sides
    return weights, bias


def _folds(rare: Any) -> NDArray[np.intp]:
    """Twins share a fold. Apart, they would vouch for each other, or with opposite labels mislead each other."""
    unit = normalize(rare) if rare.shape[1] else rare
    _, families = connected_components(unit @ unit.T > TWINS, directed=False)
    return np.asarray(families % FOLDS, np.intp)


def _sharpness(matrix: Any, truth: NDArray[np.intp], folds: NDArray[np.intp]) -> float:
    """The factor that makes held-out scores into honest probabilities."""
    size = int(truth.max()) + 1
    scores = np.zeros((len(truth), size))
    for fold in np.unique(folds):
        weights, bias = _line(matrix[folds != fold], truth[folds != fold], size)
        scores[folds == fold] = matrix[folds == fold] @ weights + bias
    # Platt's allowance: a few examples that all came out right do not prove certainty.
    slack = 1 / (len(truth) + 2)
    wanted = np.where(np.eye(size, dtype=bool)[truth], 1 - slack, slack / (size - 1))
    best = minimize_scalar(lambda k: -(wanted * log_softmax(k * scores, axis=1)).sum(), bounds=(0.01, 20))
    return float(best.x)
