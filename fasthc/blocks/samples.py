"""Labelled samples, as the functions on blocks take them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..detection.groups import Indices, check_groups
from ..detection.scores import as_scores
from ..kernels.moments import ORIGIN, SUM
from ..selection.two_class import Moments


def as_floats(X: Any) -> NDArray[Any]:
    """Return `X` in float32 or float64, not copied if it is so. Booleans count as 0 and 1."""
    return as_scores(np.asarray(X, np.float32) if np.asarray(X).dtype == bool else X, "X")


def check_samples(X: Any, y: Any) -> tuple[NDArray[Any], list[Indices]]:
    """Return `X` as an array, and the rows of each class in the order of the sorted labels."""
    data = as_floats(X)
    if data.ndim != 2:
        raise ValueError(f"X has shape {data.shape}; it needs samples in rows and features in columns")
    if y is None:
        return data, [np.arange(len(data))]
    classes = check_groups(y, len(data), "y")
    return data, [classes.members(code) for code in range(len(classes.labels))]


def class_mean(moments: Moments) -> NDArray[np.float64]:
    """Return the mean of each feature. That of a constant one is exact."""
    return moments.sums[ORIGIN] + moments.sums[SUM] / moments.size


def check_fits(what: str, size: int, n: int) -> None:
    """Refuse a block whose covariance `n` samples in two classes cannot estimate."""
    if size > n - 2:
        raise ValueError(
            f"{what} is too large: with n = {n} samples a block holds at most n − 2 = {n - 2} features"
        )
