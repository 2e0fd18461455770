"""Tukey's original Higher Criticism, which counts the tests significant at one level."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._checks import check_choice, check_number
from ..kernels.transforms import fill_tukey
from .scores import NAN_POLICIES, along, as_scores, check_scale, check_values, unmasked_nan
from .transforms import TASK, pvalues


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
    level, scores = check_number("level", level, 0, 1, "()"), as_scores(x)
    check_choice("nan_policy", nan_policy, NAN_POLICIES)
    check_values(x, scores, check_scale(kind, alternative, df), nan_policy)
    samples = along(scores, axis)
    count, n = np.zeros((2, *samples.shape[:-1], 1), np.int64)
    width = max(TASK * samples.shape[-1] // samples.size, 64)
    for start in range(0, samples.shape[-1], width):
        p = samples[..., start : start + width]
        if kind != "p":
            p = pvalues(p, kind=kind, alternative=alternative, df=df, nan_policy="propagate")
        count += np.count_nonzero(p <= level, axis=-1, keepdims=True)
        n += np.count_nonzero(p == p, axis=-1, keepdims=True)
    value, log_p = np.empty((2, *n.shape))
    fill_tukey(count.ravel(), n.ravel(), level, value.reshape(-1), log_p.reshape(-1))
    if nan_policy == "propagate":
        spoilt = along(unmasked_nan(x, scores), axis).any(axis=-1, keepdims=True)
        value[spoilt] = log_p[spoilt] = np.nan
    fields = (value, np.exp(log_p), log_p, count, n)
    return TukeyResult(*(field.item() if samples.ndim == 1 else field[..., 0] for field in fields))
