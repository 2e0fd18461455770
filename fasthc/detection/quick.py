"""Short cuts for calls in hot loops, where the general path's overhead would be most of the time.

Each returns None unless the input is ordinary and valid, and leaves all else to that path.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._checks import check_choice, check_method
from ..kernels import scan
from ..kernels.compiler import unchecked
from ..kernels.curves import SPARE, fill_curves
from ..kernels.methods import Method, last_rank
from ..kernels.packed import HUGE
from ..kernels.short import SHORT, short_row_maximum
from ..kernels.tails import Scale
from ..kernels.tiles import TILE_SCRATCH
from .maxima import TASK, new_scratch, sort_and_maximise
from .scores import FLOATING, NAN_POLICIES, as_scores, check_scale, is_plain, keys_of, sorted_head

FEW = 1 << 14  # Scores that are copied, or taken as a matrix, to reach a short cut.
REUSED = scan.MOST_HINTS  # Scratch for samples up to this length, 6 MB, is kept for the next call.
NO_COUNTS = np.empty(0, np.int64)
_last_rank = functools.lru_cache(maxsize=256)(last_rank)
_spare_scratch: list[tuple[NDArray[np.float64], NDArray[np.int32]]] = []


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


def _take_scratch() -> tuple[NDArray[np.float64], NDArray[np.int32]]:
    try:
        return _spare_scratch.pop()
    except IndexError:
        return new_scratch(REUSED, TILE_SCRATCH)


def quick_maximum(
    x: Any, presorted: bool, method: Any, alpha0: Any, kind: Any, side: Any, df: Any, nan_policy: Any
) -> tuple[float, int, float, int] | None:
    """Return a vector's packed maximum, its rank and key, and the length."""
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
    scratch = new_scratch(length) if length > REUSED else _take_scratch()
    found = code(*((x, scratch[0], scratch[1], presorted, 0) + fields))  # noqa: RUF005 - It is quicker.
    if length <= REUSED:
        _spare_scratch.append(scratch)
    if found[3] == scan.CROWDED:
        found = sort_and_maximise(x, checked, scale, 0)
    return found if found[3] == length > 1 else None


def quick_rows(x: NDArray[Any], presorted: bool, *given: Any) -> NDArray[np.float64] | None:
    """Return the statistic of each row of a small matrix. `given` ends as for `quick_maximum`."""
    if x.ndim != 2 or not 1 < x.shape[1] <= x.size <= FEW or not is_plain(flat := x.ravel()):
        return None
    try:
        code, method, scale, _ = _plan(x.dtype, scan.maxima, *given)
    except TypeError:
        return None
    (rows, length), scratch, out = x.shape, _take_scratch(), np.empty(4 * len(x))
    starts, lengths = np.arange(0, x.size, length, dtype=np.int64), np.empty(rows, np.int64)
    lengths.fill(length)
    code(flat, starts, lengths, 1, method, scale, scan.Order(presorted, 0), *scratch, out)
    _spare_scratch.append(scratch)
    values, counts = out[::4].copy(), out[3::4]
    return values if counts[counts.argmin()] == length and values[values.argmax()] <= HUGE else None


def quick_curve(x: Any, *given: Any) -> NDArray[np.float64] | None:
    """Return the objective of a vector. `given` ends as for `quick_maximum`."""
    if not is_plain(x) or not 1 < len(x) <= TASK:
        return None
    try:
        fill, method, scale, fields = _plan(x.dtype, fill_curves, *given)
    except TypeError:
        return None
    keys, curve = keys_of(x, scale), np.empty(_last_rank(method, len(x)))
    sorted_head(keys, len(curve))
    return None if fill(keys, len(x), NO_COUNTS, np.empty(SPARE), curve, 0, *fields) else curve
