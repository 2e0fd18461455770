"""Divide the features into parts small enough for the graphical lasso, with no p × p matrix."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..detection.groups import Indices, check_groups
from ..jobs.driver import Driver
from ..kernels.moments import SQUARES, SUM
from ..kernels.skeleton import join_strongest
from ..selection.two_class import class_moments

LARGEST_PART = 250
TILE = 2**22  # Correlations that a thread holds at a time, about.

Edges = tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.float32]]


def unit_residuals(X: NDArray[Any], samples: list[Indices]) -> NDArray[np.float32]:
    """Return a row for each feature: its deviations from its class means, of length 1 or else all 0.

    The samples are put in the order of their classes. Single precision is ample for correlations.
    """
    moments = [class_moments(X, rows) for rows in samples]
    squares = np.sum([sums[SQUARES] - sums[SUM] ** 2 / size for size, sums in moments], axis=0)
    scale = np.where(squares > 0, squares, np.inf) ** -0.5
    residuals, start = np.empty(X.shape[::-1], np.float32), 0
    for rows, mean in zip(samples, (each.mean for each in moments), strict=True):
        for tile in np.array_split(rows, 1 + len(rows) * X.shape[1] // TILE):
            residuals[:, start : start + len(tile)] = ((X[tile] - mean) * scale).T
            start += len(tile)
    return residuals


def find_parts(residuals: NDArray[np.float32], penalty: float, driver: Driver) -> list[Indices]:
    """Return the components of |correlation| > `penalty` that have two features or more.

    Features are joined in order of correlation, and a join beyond `LARGEST_PART` is refused. So a
    larger component is divided at its weakest links.
    """
    count = len(residuals)
    height = min(max(TILE // count, 64), 256)

    def edges_of(tile: int) -> Edges:
        return _strong_edges(residuals, tile * height, height, penalty)

    first, second, strengths = map(
        np.concatenate, zip(*driver.map("correlations", edges_of, -(-count // height)), strict=True)
    )
    # Each strength carries its position, so the order of ties does not depend on the sort.
    keys = np.sort(strengths.view(np.int32).astype(np.int64) << 32 | np.arange(len(strengths)))
    order, labels = keys[::-1] & 0xFFFFFFFF, np.arange(count)
    ends = first[order].astype(np.int64), second[order].astype(np.int64)
    join_strongest(*ends, LARGEST_PART, np.ones(count, np.int64), labels)
    parts = check_groups(labels, count)
    return [parts.members(part) for part in np.flatnonzero(parts.lengths > 1).tolist()]


def _strong_edges(residuals: NDArray[np.float32], start: int, height: int, penalty: float) -> Edges:
    """List the edges from some features to later ones, and their strengths.

    A feature keeps only its `LARGEST_PART` strongest, which is all that it has in a component that fits.
    """
    strengths = residuals[start : start + height] @ residuals[start:].T
    np.abs(strengths, out=strengths)
    strengths[np.tril_indices(len(strengths))] = 0
    strong = strengths > penalty
    for row in np.flatnonzero(strong.any(axis=1)):
        if np.count_nonzero(strong[row]) > LARGEST_PART:
            strong[row] = False
            strong[row, strengths[row].argpartition(-LARGEST_PART)[-LARGEST_PART:]] = True
    positions = np.flatnonzero(strong)
    rows, columns = np.divmod(positions, strong.shape[1])
    return (start + rows).astype(np.int32), (start + columns).astype(np.int32), strengths.flat[positions]
