"""Turns scores into honest log-odds, by how they did on text that they were not fitted to."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

Floats = NDArray[np.float64]
LEAST_WEIGHT, MOST_WEIGHT = 0.01, 20
# How hard a label's offset is pulled towards zero.
STIFFNESS = 1.0


def blend(scores: Sequence[Floats], truth: NDArray[np.intp], *, offsets: bool) -> tuple[Floats, Floats]:
    """A weight for each table of scores, and an offset for each label, which follows the mix of labels in `truth`."""
    tables = np.array(scores)
    count, rows, size = tables.shape
    # Platt's allowance: a few rows that all came out right do not prove certainty.
    slack = 1 / (rows + 2)
    wanted = np.where(np.eye(size, dtype=bool)[truth], 1 - slack, slack / (size - 1))

    def loss(guess: Floats) -> tuple[float, Floats]:
        weights, shift = guess[:count], guess[count:]
        log_chances = log_softmax(np.tensordot(weights, tables, 1) + shift, axis=1)
        excess = np.exp(log_chances) - wanted
        slope = np.concatenate([(tables * excess).sum(axis=(1, 2)), excess.sum(axis=0) + 2 * STIFFNESS * shift])
        return -(wanted * log_chances).sum() + STIFFNESS * shift @ shift, slope

    bounds = [(LEAST_WEIGHT, MOST_WEIGHT)] * count + [(None, None) if offsets else (0, 0)] * size
    best = minimize(loss, np.r_[np.ones(count), np.zeros(size)], jac=True, bounds=bounds).x
    return best[:count], best[count:]
