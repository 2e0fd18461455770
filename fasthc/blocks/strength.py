"""How well each block of features separates two classes."""

import functools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy.linalg import blas, lapack

from .._checks import check_choice, check_count
from ..detection.frames import check_paired, index_of
from ..detection.groups import Groups, Indices, check_groups, equal_runs
from ..detection.samples import check_two_classes
from ..detection.scores import FLOATING, as_scores, element
from ..detection.scratch import empty_aligned
from ..detection.transforms import pvalues
from ..kernels import strength as kernels
from ..kernels.compiler import unchecked
from ..kernels.moments import GAP
from ..selection.two_class import Moments, class_moments, contrast

LAWS = ("f", "chi2")
# Features in a batch of blocks: long loops, and matrices that stay in cache. It is a whole number of
# cache lines, and no power of two, at which the rows would compete for the same places in the cache.
WIDTH = 520
LARGE = 64  # From this many features up, LAPACK solves a block sooner than the kernel.


@dataclass(frozen=True, eq=False)
class BlockStrength:
    """The evidence in each block, in the order of the sorted `labels`."""

    statistic: NDArray[np.float64]  # S².
    pvalue: NDArray[np.float64]
    log_pvalue: NDArray[np.float64]
    df: Indices  # The block's size, less its constant and linearly dependent features.
    squared_distance: NDArray[np.float64]  # Unbiased for δ², so it may be negative; NaN if df > n − 4.
    labels: NDArray[Any]


class Separation(NamedTuple):
    """A pair of classes, as the blocks see it."""

    strength: BlockStrength
    directions: NDArray[np.float64]  # Σ̂⁻¹d, for each member of each block.


def check_fits(what: str, size: int, n: int) -> None:
    """Refuse a block whose covariance `n` samples in two classes cannot estimate."""
    if size > n - 2:
        raise ValueError(
            f"{what} is too large: with n = {n} samples a block holds at most n − 2 = {n - 2} features"
        )


@functools.lru_cache(maxsize=4, typed=True)
def _consecutive(blocks: Any, features: int, n: int) -> tuple[Indices, Indices, Indices, Indices]:
    """Return the fields of `Groups` for blocks of one size. Calls share them."""
    size = min(check_count("blocks", blocks), features)
    check_fits(f"block 0, of {size} features,", size, n)
    starts, lengths = equal_runs(features, size)
    return np.arange(len(starts)), starts, lengths, np.arange(features)


def check_blocks(blocks: Any, features: int, n: int) -> Groups:
    """Lay out blocks, given as a size, labels or a mapping, with their members one after another."""
    if isinstance(blocks, int | float | np.number):
        labels, *layout = _consecutive(blocks, features, n)
        return Groups(labels.copy(), *layout)
    sets = check_groups(blocks, features, "blocks")
    largest = int(sets.lengths.argmax())
    label, size = sets.labels.item(largest), sets.lengths.item(largest)
    check_fits(f"block {label!r}, of {size} features,", size, n)
    # Sets may lie in any order; their members follow that of the labels from here on.
    ends = sets.lengths.cumsum()
    starts = ends - sets.lengths
    if sets.order is not None and starts.tobytes() == sets.starts.tobytes():
        return sets
    places = np.arange(ends[-1]) + (sets.starts - starts).repeat(sets.lengths)
    return Groups(
        sets.labels, starts, sets.lengths, places if sets.order is None else sets.order[places]
    )


def contiguous(X: NDArray[Any]) -> NDArray[Any]:
    """Return `X` in C or Fortran order, not copied if it is in one."""
    return X if X.flags.forc else X.copy("K")


def separate(
    X: NDArray[Any], rows: list[Indices], moments: list[Moments], blocks: Groups, law: str
) -> Separation:
    """Score the blocks from `check_blocks` between two classes. `X` is `contiguous`, and of floats."""
    assert blocks.order is not None
    n0, n1 = map(len, rows)
    n, count = n0 + n1, len(blocks.labels)
    by_size = (-blocks.lengths).argsort(kind="stable")
    sizes = blocks.lengths[by_size]
    down, across = (X.shape[1], 1) if X.flags.c_contiguous else (1, len(X))
    flat, first, second = X.ravel("K"), rows[0] * down, rows[1] * down
    squares, ranks, directions = np.zeros(count), np.zeros(count, np.int64), np.empty(len(blocks.order))
    starts, done = blocks.starts[by_size], 0
    if (largest := sizes.item(0)) >= LARGE:
        large = (
            blocks.order[start:][:size]
            for start, size in zip(starts, sizes[sizes >= LARGE], strict=False)
        )
        for square, direction in _solve_large(flat, across, [first, second], moments, large):
            squares[done], ranks[done] = square, len(direction)
            directions[starts[done] :][: len(direction)] = direction
            done += 1
    classes = first, moments[0].sums, second, moments[1].sums
    layout, batch = (blocks.order, starts[done:], sizes[done:]), _new_batch(largest)
    found = squares[done:], ranks[done:], directions
    unchecked(kernels.fill_distances, FLOATING[flat.dtype])(
        flat, across, *classes, *layout, batch, *found
    )
    statistic, df, unbiased = np.empty(count), np.empty(count, np.int64), np.empty(count)
    unchecked(kernels.fill_statistics, "float64")(
        squares, ranks, by_size, n0, n1, statistic, df, unbiased
    )
    log_p = log_tails(statistic, df, n, law)
    strength = BlockStrength(statistic, np.exp(log_p), log_p, df, unbiased, blocks.labels)
    return Separation(strength, directions)


def _new_batch(size: int) -> kernels.Batch:
    """Return scratch for blocks of up to `size` features."""
    width, first, second = max(WIDTH, size), kernels.VECTORS, kernels.VECTORS + kernels.DEPTH
    room = empty_aligned((second + size) * width).reshape(-1, width)
    return kernels.Batch(np.empty(width, np.int64), room[:first], room[first:second], room[second:])


def _solve_large(
    flat: NDArray[Any],
    step: int,
    samples: list[Indices],
    moments: list[Moments],
    blocks: Iterable[Indices],
) -> Iterator[tuple[float, NDArray[np.float64]]]:
    """Yield what `fill_distances` would find in each block, until one has dependent features."""
    means, gaps = [each.mean for each in moments], contrast(*moments).table[GAP]
    n0, n = len(samples[0]), sum(map(len, samples))
    for members in blocks:
        residuals, gap = np.empty((n, len(members))), gaps[members]
        for part, starts, mean in zip((residuals[:n0], residuals[n0:]), samples, means, strict=True):
            kernels.fill_residuals(flat, starts, members * step, mean[members], part)
        products = blas.dsyrk(1.0, residuals.T, lower=True)
        least = kernels.COLLINEAR * products.diagonal()
        factor, direction, failed = lapack.dposv(products, gap, lower=True, overwrite_a=True)
        if failed or (factor.diagonal() ** 2 <= least).any():
            return
        yield gap @ direction, n * direction


def log_tails(statistic: NDArray[np.float64], df: Indices, n: int, law: str) -> NDArray[np.float64]:
    """Return the log p-value of each S² from `n` samples."""
    log_p = np.empty(len(df))
    if law == "f":
        kernels.fill_f_tails(statistic, df, float(n), log_p)
    else:
        pvalues(statistic, kind="chi2", df=np.maximum(df, 1), log=True, out=log_p)
    return log_p


def inflation(statistic: NDArray[np.float64], df: Indices, n: int, law: str) -> float:
    """Return the mean ratio of S² to its null mean, weighing the blocks by their degrees of freedom."""
    # Under F that mean is n·df/(n − 3 − df). Where it is infinite, the last finite divisor stands in.
    shrunk = statistic * np.maximum(n - 3 - df, 1) / n if law == "f" else statistic
    return float(shrunk.sum() / df.sum())


def block_strength(X: ArrayLike, y: ArrayLike, blocks: Any, *, law: str = "f") -> BlockStrength:
    """Test each block of features for a difference between the means of two classes.

    The statistic is S² = (n0·n1/n)·d′Σ̂⁻¹d, with d the difference of the class means and Σ̂ the block's
    pooled maximum-likelihood covariance. It is Hotelling's T² times n/(n − 2).

    Parameters
    ----------
    X, y : array_like
        The samples, in rows, and their labels.
    blocks : int, array_like or mapping
        A label for each feature, as from `find_blocks`; a mapping from label to column indices, which
        may overlap; or the size of consecutive blocks, of which the last may be short. No block may
        have more than n − 2 features.
    law : {"f", "chi2"}
        The null law of the p-values. F is exact for normal data. χ² is its limit, and far too liberal
        unless n is many times the size of a block.

    Examples
    --------
    >>> X = [[1, 2, 5], [2, 1, 5], [3, 4, 5], [5, 2, 5], [6, 1, 5], [7, 3, 5]]
    >>> result = block_strength(X, [0, 0, 0, 1, 1, 1], ["a", "a", "b"])
    >>> result.statistic.round(2), result.df, result.pvalue.round(3)
    (array([58.64,  0.  ]), array([2, 0]), array([0.028, 1.   ]))
    """
    check_choice("law", law, LAWS)
    data, rows = check_two_classes(X, y)
    check_paired(index_of(X, 1), blocks=blocks)
    sets = check_blocks(blocks, data.shape[1], len(data))
    data = contiguous(data)
    return separate(data, rows, [class_moments(data, each) for each in rows], sets, law).strength


def bayes_error(squared_distances: ArrayLike) -> float:
    """Return Φ(−½√Σδ²): the least error between equally likely classes, given independent blocks.

    `squared_distances` holds each block's squared Mahalanobis distance δ², or its estimate from
    `block_strength`. A negative sum of estimates counts as 0.

    Examples
    --------
    >>> round(bayes_error([4.0, 0.0, 12.0]), 4)
    0.0228
    """
    values = as_scores(squared_distances, "squared_distances")
    if np.isnan(total := values.sum(dtype=np.float64)):
        raise ValueError(f"{element('squared_distances', values, values.argmin())} is not a distance")
    return 0.5 * math.erfc(math.sqrt(max(total, 0.0) / 8))
