"""Samples in rows, and their classes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .frames import as_ndarray, check_paired, index_of
from .groups import Indices, check_groups
from .scores import as_scores


def as_floats(X: Any) -> NDArray[Any]:
    """Return `X` in float32 or float64, not copied if it is so. Booleans count as 0 and 1."""
    values = as_ndarray(X, "fiub")  # A masked array keeps its mask, but a list of them does not.
    if values.dtype == bool:
        return as_scores(values.astype(np.float32), "X")
    return as_scores(X if isinstance(X, list | tuple) else values, "X")


def check_samples(X: Any, y: Any) -> tuple[NDArray[Any], list[Indices]]:
    """Return `X` as an array, and the rows of each class in the order of the sorted labels."""
    data = as_floats(X)
    if data.ndim != 2:
        raise ValueError(f"X has shape {data.shape}; it needs samples in rows and features in columns")
    if y is None:
        return data, [np.arange(len(data))]
    if isinstance(y, Mapping):  # It could leave samples out, or put them in two classes.
        raise TypeError("y is a mapping; it needs one class for each sample")
    check_paired(index_of(X, 0), y=y)
    classes = check_groups(y, len(data), "y")
    return data, [classes.members(code) for code in range(len(classes.labels))]


def check_two_classes(X: Any, y: Any) -> tuple[NDArray[Any], list[Indices]]:
    """Do as `check_samples` does, for a test between two classes."""
    data, rows = check_samples(X, y)
    if len(rows) != 2:
        raise ValueError(f"y must have exactly two classes, and it has {len(rows)}")
    return data, rows
