"""Find an objective's maximum in each sample of an array: what `statistic` and `detect` share."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._checks import MAX_N, check_count, check_memory
from .._threads import check_workers, thread_map
from ..kernels import scan
from ..kernels.buckets import as_keys
from ..kernels.compiler import unchecked
from ..kernels.methods import Method, last_rank
from ..kernels.packed import HUGE
from ..kernels.search import Order
from ..kernels.tails import Scale
from .groups import Groups, Indices, check_groups
from .layout import Rows, rows_of
from .scores import (
    FLOATING,
    Scores,
    along,
    as_scores,
    check_values,
    element,
    mask_of,
    sorted_keys,
    unmasked_nan,
)
from .scratch import give_back, take_scratch

TASK = 1 << 20  # Scores for each call of the kernel: about a millisecond.

_order = functools.lru_cache(maxsize=16)(Order)


@dataclass
class Maxima:
    """For each method and each sample. A sample without a result has NaN, rank 0 and NaN."""

    table: NDArray[np.float64]  # Its last axis holds the four properties below.
    groups: Groups | None
    huge: bool  # Whether a statistic may differ from its packed form.

    @property
    def packed(self) -> NDArray[np.float64]:
        """The packed statistics."""
        return self.table[..., 0]

    @property
    def rank(self) -> Indices:
        """Where each is first reached."""
        return self.table[..., 1].astype(np.int64)

    @property
    def key(self) -> NDArray[np.float64]:
        """The key at that rank."""
        return self.table[..., 2]

    @property
    def count(self) -> Indices:
        """How many scores are not missing."""
        return self.table[..., 3].astype(np.int64)


def check_n_tests(n_tests: Any, length: int, groups: Any = None) -> int:
    """Return the number of tests behind `length` scores, or 0 if they are all there."""
    if n_tests is None:
        return 0
    if groups is not None:
        raise ValueError("n_tests does not apply with groups: each set must be whole")
    if check_count("n_tests", n_tests, 1, MAX_N) < length:
        raise ValueError(f"n_tests = {n_tests} is fewer than the {length} values given")
    return int(n_tests)


def sort_and_maximise(
    scores: Scores, method: Method, scale: Scale, n_tests: int
) -> tuple[float, int, float, int]:
    """Return one valid sample's maximum by sorting: quickest when too many ranks come close to it."""
    count = len(scores) - int(np.count_nonzero(np.isnan(scores)))
    n = n_tests or count
    last = min(last_rank(method, n), count)
    options: tuple[Any, ...] = (*method, *as_keys(scale))
    keys, scratch = sorted_keys(scores, scale, last)[:last], take_scratch(last)
    found = scan.row_maximum(keys, scratch.floats, scratch.ints, True, n, *options)
    give_back(scratch)
    return *found[:3], count


def find_maxima(
    x: Any,
    methods: list[Method],
    scale: Scale,
    *,
    axis: Any = -1,
    groups: Any = None,
    n_tests: Any = None,
    presorted: bool = False,
    nan_policy: str = "raise",
    workers: Any = 1,
) -> Maxima:
    """Validate `x` and all but `checked_options`, and maximise. The first axis runs over `methods`."""
    workers, scores = check_workers(workers), as_scores(x)
    samples = along(scores, axis)
    sets = None if groups is None else check_groups(groups, samples.shape[-1])
    rows, lengths = _locate(samples, sets, len(methods))
    spreads, tests = nan_policy == "propagate", check_n_tests(n_tests, 0, groups)
    masked = spreads and mask_of(x) is not None  # The kernel cannot tell what was masked from NaN.
    order = _order(bool(presorted), tests, spreads and not masked)
    out = np.empty((len(methods), *rows.starts.shape, 4))
    fewest, lacking, top = _maximise(rows, lengths, methods, scale, order, workers, out)
    if fewest < 0 or (lacking and nan_policy == "raise"):
        check_values(x, scores, scale, nan_policy)
        _check_order(scores, axis, out[0], sets)
    if masked:
        out[:, _any_in_each(along(unmasked_nan(x, scores), axis), sets), :3] = np.nan, 0, np.nan
    if 0 < tests < rows.length:
        check_n_tests(n_tests, int(out[..., 3].max()))
    if fewest < 2 and sets is None:
        if out.ndim == 2 and out[0, 3] == 0 and not spreads:
            raise ValueError("x holds no value that is not missing")
        lone = (out[..., 1] == 0) & (out[..., 3] == 1)
        if (rows.length == 1 or nan_policy == "omit") and lone.any():
            raise ValueError("the hc2008 methods need at least 2 values, and n = 1")
    return Maxima(out, sets, top > HUGE)


def _locate(samples: Scores, sets: Groups | None, methods: int) -> tuple[Rows, Indices]:
    """Return where each sample, or each set of each sample, lies; and their lengths, as a vector."""
    results = samples.size // samples.shape[-1] * (1 if sets is None else len(sets.labels))
    if results > TASK // methods:
        check_memory(f"a result for {results:,} samples", 96.0 * results * methods)
    if sets is None:
        rows, lengths = rows_of(samples), np.empty(results, np.int64)
        lengths.fill(rows.length)
        return rows, lengths
    samples, starts, lengths = sets.arranged(samples), sets.starts, sets.lengths
    flat, origins, step, _, _ = rows_of(samples)
    if origins.ndim or step != 1:
        starts, lengths = np.add.outer(origins, starts * step), np.tile(lengths, origins.size)
    return Rows(flat, starts, step, int(sets.lengths[sets.lengths.argmax()]), 1), lengths


def _tasks(lengths: NDArray[np.int64]) -> Iterator[slice]:
    work = np.cumsum(lengths + 32)
    start = 0
    while start < len(lengths):
        stop = int(np.searchsorted(work, work[start] + TASK - lengths[start], side="right"))
        yield slice(start, max(stop, start + 1))
        start = max(stop, start + 1)


def _maximise(
    rows: Rows,
    lengths: Indices,
    methods: list[Method],
    scale: Scale,
    order: Order,
    workers: int,
    out: NDArray[np.float64],
) -> tuple[float, ...]:
    """Fill `out` by `scan.maxima`, and return what that does, over all methods and rows."""
    if rows.length * len(lengths) <= TASK:
        return _fill(rows, rows.starts.ravel(), lengths, methods, scale, order, out)
    starts, table = rows.starts.ravel(), out.reshape(len(methods), -1, 4)

    def work(task: slice) -> tuple[float, ...]:
        return _fill(rows, starts[task], lengths[task], methods, scale, order, table[:, task])

    fewest, lacking, top = zip(*thread_map(work, _tasks(lengths), workers), strict=True)
    return min(fewest), max(lacking), max(top)


def _fill(
    rows: Rows,
    starts: Indices,
    lengths: Indices,
    methods: list[Method],
    scale: Scale,
    order: Order,
    out: NDArray[np.float64],
) -> tuple[float, ...]:
    flat, scratch, top = rows.flat, take_scratch(rows.length), 0.0
    code, room = unchecked(scan.maxima, FLOATING[flat.dtype]), scratch.tiles[flat.itemsize]
    for i, method in enumerate(methods):
        table = out[i].ravel()
        fewest, lacking, highest = code(
            flat, starts, lengths, rows.step, method, scale, order, scratch[0], scratch[1], room, table
        )
        if fewest == scan.CROWDED:
            for j in np.flatnonzero(table[3::4] == scan.CROWDED):
                row = _row(rows, starts[j], lengths[j])
                table[4 * j : 4 * j + 4] = sort_and_maximise(row, method, scale, order.n_tests)
            fewest, lacking, highest = table[3::4].min(), (table[3::4] < lengths).sum(), np.inf
        top = max(top, highest)
    give_back(scratch)
    return fewest, lacking, top


def _row(rows: Rows, start: int, length: int) -> Scores:
    flat = rows.flat[start:]
    return flat[:1].repeat(length) if rows.step == 0 else rows.flat[start :: rows.step][:length]


def _any_in_each(flags: NDArray[np.bool_], sets: Groups | None) -> Any:
    if sets is None:
        return flags.any(axis=-1)
    flags = flags if sets.order is None else flags.take(sets.order, axis=-1)
    seen = np.insert(np.cumsum(flags, axis=-1), 0, 0, axis=-1)
    return seen[..., sets.starts + sets.lengths] > seen[..., sets.starts]


def _check_order(scores: Scores, axis: Any, table: NDArray[np.float64], sets: Groups | None) -> None:
    """Name the first score that is more significant than one before it."""
    for index in map(tuple, np.argwhere(table[..., 3] == scan.UNSORTED)[:1]):
        fall = int(table[index][1])
        place = (*index, fall) if sets is None else (*index[:-1], sets.members(index[-1])[fall])
        position = along(np.arange(scores.size).reshape(scores.shape), axis)[place]
        raise ValueError(
            f"{element('x', scores, position)} is more significant than a value before it; "
            "presorted=True needs the most significant first"
        )
