"""Tukey's original Higher Criticism, which counts the tests significant at one level."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._checks import check_level
from ..kernels.compiler import unchecked
from ..kernels.tails import P
from ..kernels.tukey import fill_tukey
from .layout import ONE_ROW, SMALL, rows_of
from .plans import checked_scale, critical_key, remembered
from .scores import FLOATING, along, as_scores, check_values, unmasked_nan


@dataclass(frozen=True)
class TukeyResult:
    """Tukey's statistic, its exact p-value, and how many of the `n` tests are significant."""

    statistic: Any
    pvalue: Any
    log_pvalue: Any
    count: Any
    n: Any


def tukey(
    x: ArrayLike,
    level: float = 0.05,
    *,
    kind: str = "p",
    alternative: str | None = None,
    df: float | None = None,
    axis: int | None = -1,
    nan_policy: str = "raise",
) -> TukeyResult:
    """Test whether more p-values are at most `level` than chance explains.

    The statistic is √n(F − level)/√(level(1 − level)), where F is the fraction significant, and
    the p-value is binomial. The other options are those of `statistic`.

    Examples
    --------
    Tukey's own: 11 of 250 tests are significant at 5%.

    >>> round(tukey([0.01] * 11 + [0.5] * 239).statistic, 2)
    -0.44
    """
    scores = as_scores(x)
    fill, scale, options = _plan(scores.dtype, level, kind, alternative, df, nan_policy)
    if axis == -1 and scores.ndim == 1 and (len(scores) <= SMALL or scores.flags.c_contiguous):
        flat, rows, step, length, single = scores.ravel(), ONE_ROW, 1, len(scores), True
    else:
        flat, rows, step, length, _ = rows_of(along(scores, axis))
        single = rows.ndim == 0
    known, out = np.zeros(min(length + 1, 16 * rows.size)), np.zeros((4, rows.size))
    if fill(flat, rows.ravel(), 1 if single else rows.shape[-1], step, length, known, out, *options):
        check_values(x, scores, scale, nan_policy)
        if nan_policy == "propagate":
            out[:2, along(unmasked_nan(x, scores), axis).any(axis=-1).reshape(-1)] = np.nan
        elif single and out[3, 0] == 0:
            raise ValueError("x holds no value that is not missing")
    if single:
        value, log_p, count, n = out.ravel().tolist()
        return TukeyResult(value, math.exp(log_p), log_p, int(count), int(n))
    out = out if rows.ndim == 1 else out.reshape(4, *rows.shape)
    counts = out[2:].astype(np.int64)
    return TukeyResult(out[0], np.exp(log_p := out[1]), log_p, counts[0], counts[1])


@remembered
def _plan(dtype: Any, level: Any, *described: Any) -> Any:
    """Return the machine code, the scale, and the last arguments of that code."""
    level, scale = check_level(level), checked_scale(*described)
    limit, single = critical_key(scale, level), dtype == np.float32
    if single and scale.kind == P:  # Round the limit down, which changes no count.
        nearest = np.float32(limit)
        limit = float(np.nextafter(nearest, np.float32(0)) if float(nearest) > limit else nearest)
    return unchecked(fill_tukey, FLOATING[dtype]), scale, (level, limit, single, scale)
