"""The moments of labelled samples, from one pass over them, and the two-class score of each feature."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..detection.scores import FLOATING
from ..kernels.compiler import unchecked
from ..kernels.moments import (
    ORIGIN,
    SCORE,
    SPREAD,
    SQUARES,
    SUM,
    add_samples,
    add_transposed_samples,
    two_class_scores,
)
from ..kernels.weights import CLIP, DIFFERENCE, HARD, SOFT

WEIGHTINGS = {"soft": SOFT, "hard": HARD, "clip": CLIP, "difference": DIFFERENCE}
TILE = 2**16  # Elements converted at a time, where the kernels cannot read X as it is.
LARGEST_SQUARES = 1e280  # Leaves room to multiply by the sizes of the classes.


class Moments(NamedTuple):
    """The size of a class, and its sums for each feature as kernels/moments.py lays them out."""

    size: int
    sums: NDArray[np.float64]

    @property
    def mean(self) -> NDArray[np.float64]:
        """The mean of each feature. That of a constant one is exact."""
        return self.sums[ORIGIN] + self.sums[SUM] / self.size


class Contrast(NamedTuple):
    """How each feature differs between two classes."""

    table: NDArray[np.float64]  # As kernels/moments.py lays it out.
    varying: int  # How many features are not constant.
    n0: int
    n1: int

    @property
    def scores(self) -> NDArray[np.float64]:
        """The t statistic of the second class minus the first."""
        return self.table[SCORE]

    @property
    def spread(self) -> NDArray[np.float64]:
        """The pooled standard deviation; 0 for a constant feature."""
        return self.table[SPREAD]


def class_moments(X: NDArray[Any], samples: NDArray[np.int64]) -> Moments:
    """Return the moments of the rows `samples` of `X`, of any layout, refusing NaN and infinity."""
    sums = np.zeros((3, X.shape[1]))
    sums[ORIGIN] = X[samples[0]]
    native = X.dtype in FLOATING and X.flags.aligned
    if native and X.flags.c_contiguous:
        unchecked(add_samples, FLOATING[X.dtype])(X, samples, sums)
    elif native and X.flags.f_contiguous:
        add_transposed_samples(X.T, samples, sums)
    else:
        step = 4 * max(1, TILE // (4 * X.shape[1]))
        for start in range(0, len(samples), step):
            tile = np.ascontiguousarray(X[samples[start : start + step]], dtype=np.float64)
            add_samples(tile, np.arange(len(tile)), sums)
    squares = sums[SQUARES]
    if not squares.item(squares.argmax()) < LARGEST_SQUARES:  # On few values `max` takes longer.
        column = int(np.argmin(squares < LARGEST_SQUARES))
        row = samples[np.argmax(np.abs(X[samples, column]))]  # NaN counts as the largest.
        raise ValueError(bad_cell(X, row, column))
    return Moments(len(samples), sums)


def bad_cell(X: NDArray[Any], row: int, column: int) -> str:
    """Say what is wrong with a value that is NaN, infinite or huge."""
    if np.isnan(value := X[row, column]):
        return f"X[{row}, {column}] is NaN; impute missing values first"
    if np.isinf(value):
        return f"X[{row}, {column}] = {value}, and X may not contain infinity"
    return f"X[{row}, {column}] = {value} is too large to square; rescale that feature"


def contrast(first: Moments, second: Moments) -> Contrast:
    """Score every feature between two classes, which have three samples or more between them."""
    features = first.sums.shape[1]
    table = np.empty((4, features))
    varying = two_class_scores(first.sums, first.size, second.sums, second.size, table, 0, features)
    return Contrast(table, varying, first.size, second.size)
