"""Find an objective's maximum in each sample of an array: what `statistic` and `detect` share."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._checks import MAX_N, check_choice, check_count, check_memory
from .._threads import check_workers, thread_map
from ..kernels import scan
from ..kernels.buckets import as_keys
from ..kernels.methods import Method, last_rank
from ..kernels.search import NO_RANK
from ..kernels.tails import Scale
from .groups import Groups, check_groups
from .scores import (
    NAN_POLICIES,
    Rows,
    Scores,
    along,
    as_scores,
    check_values,
    element,
    keys_of,
    rows_of,
    sorted_keys,
    unmasked_nan,
)
from .scratch import give_back, take_scratch

TASK = 1 << 20  # Scores for each call of the kernel: about a millisecond.


class Maxima(NamedTuple):
    """For each method and each sample. A sample without a result has NaN, rank 0 and NaN."""

    packed: NDArray[np.float64]
    rank: NDArray[np.int64]
    key: NDArray[np.float64]
    count: NDArray[np.int64]  # type: ignore[assignment]  # Of the scores that are not missing.
    groups: Groups | None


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
    keys, scratch = sorted_keys(scores, scale, last, count < len(scores))[:last], take_scratch(last)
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
    """Validate `x` and the options, and maximise. The results' first axis runs over `methods`."""
    check_choice("nan_policy", nan_policy, NAN_POLICIES)
    workers, scores = check_workers(workers), as_scores(x)
    samples = along(scores, axis)
    sets = None if groups is None else check_groups(groups, samples.shape[-1])
    rows, lengths = _locate(samples, sets, len(methods))
    order = scan.Order(bool(presorted), check_n_tests(n_tests, 0, groups))
    out = np.stack([_maximise(rows, lengths, method, scale, order, workers) for method in methods])
    if (out[..., 3] != lengths).any():  # Something is invalid, missing or out of order.
        if nan_policy == "raise" or out[..., 3].min() < 0:
            check_values(x, scores, scale, nan_policy)
        if presorted:
            _check_order(scores, axis, rows, lengths, out[0, ..., 3] == scan.UNSORTED, sets, scale)
            order = order._replace(presorted=False)
            out = np.stack(
                [_maximise(rows, lengths, method, scale, order, workers) for method in methods]
            )
        if nan_policy == "propagate":
            out[:, _any_in_each(along(unmasked_nan(x, scores), axis), sets), 1] = NO_RANK
        elif out.ndim == 2 and out[0, 3] == 0:
            raise ValueError("x holds no value that is not missing")
    count, absent = out[..., 3].astype(np.int64), out[..., 1] == NO_RANK
    if n_tests is not None:
        check_n_tests(n_tests, int(count.max()))
    if absent.any():
        if sets is None and (count[absent] == 1).any() and (rows.length == 1 or nan_policy == "omit"):
            raise ValueError("the hc2008 methods need at least 2 values, and n = 1")
        out[absent, :3] = np.nan, 0, np.nan
    return Maxima(out[..., 0], out[..., 1].astype(np.int64), out[..., 2], count, sets)


def _locate(samples: Scores, sets: Groups | None, methods: int) -> tuple[Rows, NDArray[np.int64]]:
    """Return where each sample, or each set of each sample, lies; and its length."""
    results = samples.size // samples.shape[-1] * (1 if sets is None else len(sets.labels))
    check_memory(f"a result for {results:,} samples", 96.0 * results * methods)
    if sets is None:
        rows = rows_of(samples)
        return rows, np.full(rows.starts.shape, rows.length)
    rows = rows_of(sets.arranged(samples))
    starts = np.add.outer(rows.starts, sets.starts * rows.step)
    lengths = np.broadcast_to(sets.lengths, starts.shape).copy()
    return Rows(rows.flat, starts, rows.step, int(sets.lengths.max())), lengths


def _tasks(lengths: NDArray[np.int64]) -> Iterator[slice]:
    work = np.cumsum(lengths + 32)
    start = 0
    while start < len(lengths):
        stop = int(np.searchsorted(work, work[start] + TASK - lengths[start], side="right"))
        yield slice(start, max(stop, start + 1))
        start = max(stop, start + 1)


def _maximise(
    rows: Rows, lengths: NDArray[np.int64], method: Method, scale: Scale, order: scan.Order, workers: int
) -> NDArray[np.float64]:
    """Return the value, rank, key and count (or status) of each row, along a new last axis."""
    starts, sizes, out = rows.starts.ravel(), lengths.ravel(), np.empty((lengths.size, 4))

    def work(task: slice) -> None:
        scratch = take_scratch(rows.length)
        scan.maxima(
            rows.flat,
            starts[task],
            sizes[task],
            rows.step,
            method,
            scale,
            order,
            scratch.floats,
            scratch.ints,
            scratch.tiles[rows.flat.itemsize],
            out[task].ravel(),
        )
        give_back(scratch)
        for i in task.start + np.flatnonzero(out[task, 3] == scan.CROWDED):
            out[i] = sort_and_maximise(_row(rows, starts[i], sizes[i]), method, scale, order.n_tests)

    if rows.length * len(sizes) <= TASK or len(sizes) == 1:
        work(slice(0, len(sizes)))
    else:
        list(thread_map(work, _tasks(sizes), workers))
    return out.reshape(*lengths.shape, 4)


def _row(rows: Rows, start: int, length: int) -> Scores:
    flat = rows.flat[start:]
    return flat[:1].repeat(length) if rows.step == 0 else rows.flat[start :: rows.step][:length]


def _any_in_each(flags: NDArray[np.bool_], sets: Groups | None) -> Any:
    if sets is None:
        return flags.any(axis=-1)
    flags = flags if sets.order is None else flags.take(sets.order, axis=-1)
    seen = np.insert(np.cumsum(flags, axis=-1), 0, 0, axis=-1)
    return seen[..., sets.starts + sets.lengths] > seen[..., sets.starts]


def _check_order(
    scores: Scores,
    axis: Any,
    rows: Rows,
    lengths: NDArray[np.int64],
    suspect: NDArray[np.bool_],
    sets: Groups | None,
    scale: Scale,
) -> None:
    """Name the first score that is more significant than one before it. NaN may stand anywhere."""
    for index in map(tuple, np.argwhere(suspect)):
        keys = keys_of(_row(rows, rows.starts[index], lengths[index]), scale)
        falls = np.flatnonzero(keys < np.fmax.accumulate(keys))
        if falls.size:
            place = (
                (*index, falls[0]) if sets is None else (*index[:-1], sets.members(index[-1])[falls[0]])
            )
            position = along(np.arange(scores.size).reshape(scores.shape), axis)[place]
            raise ValueError(
                f"{element('x', scores, position)} is more significant than a value before it; "
                "presorted=True needs the most significant first"
            )
