"""Tukey's original Higher Criticism, which counts the tests significant at one level."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._checks import check_choice, check_level
from ..kernels.tukey import critical_key, fill_tukey
from .scores import NAN_POLICIES, along, as_scores, check_scale, check_values, rows_of, unmasked_nan

_critical_key = functools.lru_cache(maxsize=256)(critical_key)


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
    level, scores = check_level(level), as_scores(x)
    check_choice("nan_policy", nan_policy, NAN_POLICIES)
    scale, samples = check_scale(kind, alternative, df), along(scores, axis)
    flat, rows, step, length = rows_of(samples)
    known, out = np.zeros(min(length + 1, 16 * rows.size)), np.zeros((4, rows.size))
    limit = _critical_key(scale, level)
    if fill_tukey(flat, rows.ravel(), step, length, known, out, level, limit, *scale):
        check_values(x, scores, scale, nan_policy)
        if nan_policy == "propagate":
            out[:2, along(unmasked_nan(x, scores), axis).any(axis=-1).reshape(-1)] = np.nan
        elif samples.ndim == 1 and out[3, 0] == 0:
            raise ValueError("x holds no value that is not missing")
    if samples.ndim == 1:
        value, log_p, count, n = out[:, 0].tolist()
        return TukeyResult(value, math.exp(log_p), log_p, int(count), int(n))
    out = out.reshape(4, *rows.shape)
    return TukeyResult(out[0], np.exp(out[1]), out[1], *out[2:].astype(np.int64))
