"""Short cuts for calls in hot loops, where the general path's overhead would be most of the time.

Each returns None unless the input is ordinary and valid, and leaves all else to that path.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._checks import check_choice, check_method, pair_methods
from ..kernels import scan
from ..kernels.compiler import unchecked
from ..kernels.curves import SPARE, fill_curves
from ..kernels.methods import Method, last_rank
from ..kernels.short import SHORT, short_row_maximum
from ..kernels.tails import Scale
from .maxima import TASK, sort_and_maximise
from .scores import (
    FLOATING,
    NAN_POLICIES,
    along,
    as_scores,
    check_scale,
    is_plain,
    keys_of,
    rows_of,
    sorted_head,
)
from .scratch import give_back, take_scratch

FEW = 1 << 17  # Beyond so many scores the overhead is not worth a copy, or a wasted try.
NO_COUNTS = np.empty(0, np.int64)
_last_rank = functools.lru_cache(maxsize=256)(last_rank)


@functools.lru_cache(maxsize=256, typed=True)
def _plan(
    dtype: Any, kernel: Any, method: Any, alpha0: Any, kind: Any, side: Any, df: Any, nan_policy: Any
) -> tuple[Callable[..., Any], Method, Scale, tuple[Any, ...]]:
    """Check one set of options once. Return the machine code, the records, and all their fields."""
    if not isinstance(method, str):
        raise TypeError("several methods have no short cut")
    check_choice("nan_policy", nan_policy, NAN_POLICIES)
    checked, scale = check_method(method, alpha0), check_scale(kind, side, df)
    return unchecked(kernel, FLOATING[dtype]), checked, scale, (*checked, *scale)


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
        if type(x) is not np.ndarray or x.ndim != 1 or len(x) > FEW:
            return None
        x = np.ascontiguousarray(as_scores(x))
    length = len(x)
    kernel = scan.row_maximum if length > SHORT or presorted else short_row_maximum
    try:
        code, checked, scale, fields = _plan(x.dtype, kernel, method, alpha0, kind, side, df, nan_policy)
    except TypeError:  # An option cannot be hashed, or is wrong.
        return None
    scratch = take_scratch(length)
    found = code(*((x, scratch[0], scratch[1], presorted, n_tests) + fields))  # noqa: RUF005 - Quicker.
    give_back(scratch)
    if found[3] == scan.CROWDED:
        found = sort_and_maximise(x, checked, scale, n_tests)
    return found if _suffices(found[3], length, nan_policy, n_tests) else None


def quick_samples(x: Any, axis: Any, *given: Any) -> NDArray[np.float64] | None:
    """Return the packed maximum for each method and each sample. `given` is as for `quick_maximum`."""
    presorted, method, alpha0, kind, side, df, nan_policy, n_tests = given
    if type(x) is not np.ndarray or not 0 < x.size <= FEW:
        return None
    flat, starts, step, length = rows_of(along(as_scores(x), axis))
    pairs = [(method, alpha0)] if type(method) is str else pair_methods(method, alpha0)
    lengths, out = np.empty(starts.size, np.int64), np.empty((len(pairs), 4 * starts.size))
    lengths.fill(length)
    scratch, order = take_scratch(length), scan.Order(presorted, n_tests)
    room = scratch.floats, scratch.ints, scratch.tiles[flat.itemsize]
    for i, (name, share) in enumerate(pairs):
        try:
            code, checked, scale, _ = _plan(
                flat.dtype, scan.maxima, name, share, kind, side, df, nan_policy
            )
        except TypeError:
            return None
        code(flat, starts.ravel(), lengths, step, checked, scale, order, *room, out[i])
    give_back(scratch)
    counts = out[:, 3::4]
    whole = _suffices(counts.item(counts.argmin()), length, nan_policy, n_tests)
    return out[:, ::4].reshape(len(pairs), *starts.shape) if whole else None


def _suffices(count: float, length: int, nan_policy: str, n_tests: int) -> bool:
    """Tell whether a kernel's count, or status, leaves nothing for the general path to say."""
    return count > 1 and (count == length or nan_policy == "omit") and not 0 < n_tests < length


def quick_curve(x: Any, *given: Any) -> NDArray[np.float64] | None:
    """Return the objective of a vector. `given` runs from the method to the NaN policy."""
    if not is_plain(x) or not 1 < len(x) <= TASK:
        return None
    try:
        fill, method, scale, fields = _plan(x.dtype, fill_curves, *given)
    except TypeError:
        return None
    keys, curve = keys_of(x, scale), np.empty(_last_rank(method, len(x)))
    sorted_head(keys, len(curve))
    return None if fill(keys, len(x), NO_COUNTS, np.empty(SPARE), curve, 0, *fields) else curve
