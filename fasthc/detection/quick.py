"""Short cuts for calls in hot loops, where the general path's overhead would be most of the time.

Each returns None unless the input is ordinary and valid, and leaves all else to that path.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._checks import check_method, pair_methods
from ..kernels import scan
from ..kernels.compiler import unchecked
from ..kernels.curves import SPARE, fill_curves
from ..kernels.methods import Method, last_rank
from ..kernels.packed import HUGE
from ..kernels.short import SHORT, short_row_maximum
from ..kernels.tails import Scale
from .maxima import sort_and_maximise
from .plans import checked_scale
from .scores import FLOATING, along, as_scores, back_along, is_plain, mask_of, sorted_keys
from .scratch import give_back, take_scratch

FEW = 1 << 17  # Beyond so many scores the overhead is not worth a copy, or a wasted try.
NO_COUNTS = np.empty(0, np.int64)

_last_rank = functools.lru_cache(maxsize=256)(last_rank)


@functools.lru_cache(maxsize=256, typed=True)
def _plan(
    dtype: Any, kernel: Any, method: Any, alpha0: Any, kind: Any, side: Any, df: Any, nan_policy: Any
) -> tuple[Callable[..., Any], Method, Scale, tuple[Any, ...]]:
    """Check one set of options once. Return the machine code, the records, and all their fields.

    A TypeError means that an option cannot be hashed, is wrong, or has no short cut.
    """
    if not isinstance(method, str):
        raise TypeError("several methods have no short cut")
    checked, scale = check_method(method, alpha0), checked_scale(kind, side, df, nan_policy)
    return unchecked(kernel, FLOATING[dtype]), checked, scale, (*checked, *scale)


def _suffices(count: float, length: int, nan_policy: str, n_tests: int) -> bool:
    """Tell whether a kernel's count, or status, leaves nothing for the general path to say."""
    return count > 1 and (count == length or nan_policy == "omit") and not 0 < n_tests < length


def quick_maximum(
    x: Any,
    presorted: bool,
    method: Any,
    alpha0: Any,
    kind: Any,
    side: Any,
    df: Any,
    nan_policy: Any,
    n_tests: int = 0,
) -> tuple[float, int, float, int] | None:
    """Return a vector's packed maximum, its rank and key, and how many scores are not missing."""
    if not is_plain(x):
        if not isinstance(x, np.ndarray) or x.ndim != 1 or len(x) > FEW or x.dtype not in FLOATING:
            return None
        x = np.array(x if (mask := mask_of(x)) is None else np.asarray(x)[~mask])
    length = len(x)
    kernel = scan.row_maximum if length > SHORT or presorted else short_row_maximum
    try:
        code, checked, scale, fields = _plan(x.dtype, kernel, method, alpha0, kind, side, df, nan_policy)
    except TypeError:
        return None
    scratch = take_scratch(length)
    found = code(*((x, scratch[0], scratch[1], presorted, n_tests) + fields))  # noqa: RUF005 - Quicker.
    give_back(scratch)
    if found[3] == length > 1 and not n_tests:
        return found
    if found[3] == scan.CROWDED:
        found = sort_and_maximise(x, checked, scale, n_tests)
    return found if _suffices(found[3], length, nan_policy, n_tests) else None


def _few_samples(x: Any, axis: Any) -> NDArray[Any] | None:
    """Return a small array of scores with its samples along the last axis."""
    return along(as_scores(x), axis) if type(x) is np.ndarray and x.size <= FEW else None


@functools.lru_cache(maxsize=16)
def _layout(count: int, length: int, columns: bool) -> tuple[NDArray[np.int64], NDArray[np.int64], int]:
    """Return the starts, the lengths and the step of the rows or columns of a contiguous matrix."""
    starts = np.arange(count, dtype=np.int64) * (1 if columns else length)
    return starts, np.full(count, length, np.int64), count if columns else 1


def quick_statistics(
    x: Any, axis: Any, order: scan.Order, method: Any, alpha0: Any, *options: Any
) -> NDArray[np.float64] | None:
    """Return the statistics of an array's samples. `options` run from the kind to the NaN policy."""
    if (samples := _few_samples(x, axis)) is None:
        return None
    shape, length, nan_policy = samples.shape[:-1], samples.shape[-1], options[-1]
    columns = len(shape) == 1 and samples.flags.f_contiguous
    flat, each = samples.ravel("F" if columns else "C"), []
    layout = _layout(len(flat) // length, length, columns)
    for pair in [(method, alpha0)] if type(method) is str else pair_methods(method, alpha0):
        try:
            code, checked, scale, _ = _plan(flat.dtype, scan.maxima, *pair, *options)
        except TypeError:
            return None
        scratch, out = take_scratch(length), np.empty(4 * len(layout[0]))
        room = scratch.floats, scratch.ints, scratch.tiles[flat.itemsize]
        fewest, top = code(flat, *layout, checked, scale, order, *room, out)
        give_back(scratch)
        if nan_policy == "propagate" and 0 <= fewest < length > 1:
            out[::4][out[3::4] < length], fewest = np.nan, length
        if top > HUGE or not _suffices(fewest, length, nan_policy, order.n_tests):
            return None
        each.append(out[::4].reshape(shape))
    return each[0].copy() if isinstance(method, str) else np.array(each)


def quick_curves(x: Any, axis: Any, presorted: bool, *options: Any) -> NDArray[np.float64] | None:
    """Return the objectives of an array's samples. `options` run from the method to the NaN policy."""
    if (samples := _few_samples(x, axis)) is None or (length := samples.shape[-1]) < 2:
        return None
    try:
        fill, method, scale, _ = _plan(samples.dtype, fill_curves, *options)
    except TypeError:
        return None
    if "omit" in options and np.isnan(samples.min()):  # Sorting would be slow, and in vain.
        return None
    width = _last_rank(method, length)
    keys = samples.ravel() if presorted else sorted_keys(samples, scale, width)
    curves, spare = np.empty((*samples.shape[:-1], width)), np.empty(SPARE)
    valid = fill(keys, length, NO_COUNTS, spare, curves.ravel(), presorted, 0, method, scale)
    return back_along(curves, axis, curves.ndim) if valid else None
