"""The short cut for one vector and one method, where the general path would take most of the time."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .._checks import check_method
from ..kernels import scan
from ..kernels.compiler import unchecked
from ..kernels.methods import Method
from ..kernels.short import SHORT, short_row_maximum
from ..kernels.tails import Scale
from .maxima import sort_and_maximise
from .plans import checked_scale
from .scores import FLOATING, as_scores, is_plain, mask_of
from .scratch import give_back, take_scratch

FEW = 1 << 17  # Beyond so many scores the overhead is not worth a copy.


@functools.lru_cache(maxsize=256, typed=True)
def _plan(
    dtype: Any, kernel: Any, method: Any, alpha0: Any, kind: Any, side: Any, df: Any, nan_policy: Any
) -> tuple[Callable[..., Any], Method, Scale, tuple[Any, ...]]:
    """Check one set of options once. Return the machine code, the records, and all their fields."""
    checked, scale = check_method(method, alpha0), checked_scale(kind, side, df, nan_policy)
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
    """Return a vector's packed maximum, its rank and key, and how many scores are not missing.

    Return None unless the input is ordinary and valid: `find_maxima` has the rest to say.
    """
    if type(method) is not str:
        return None
    if not is_plain(x):
        if not isinstance(x, np.ndarray) or x.ndim != 1 or len(x) > FEW:
            return None
        mask, x = mask_of(x), as_scores(x)
        x = x.copy() if mask is None else x[~mask]
    length = len(x)
    kernel = scan.row_maximum if length > SHORT or presorted else short_row_maximum
    try:
        code, checked, scale, fields = _plan(x.dtype, kernel, method, alpha0, kind, side, df, nan_policy)
    except TypeError:  # An option cannot be hashed, or is wrong.
        return None
    scratch = take_scratch(length)
    found = code(*((x, scratch[0], scratch[1], presorted, n_tests) + fields))  # noqa: RUF005 - Quicker.
    give_back(scratch)
    if found[3] == length > 1 and not n_tests:
        return found
    if found[3] == scan.CROWDED:
        found = sort_and_maximise(x, checked, scale, n_tests)
    usable = found[3] > 1 and (found[3] == length or nan_policy == "omit")
    return found if usable and not 0 < n_tests < length else None
