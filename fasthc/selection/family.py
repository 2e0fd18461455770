"""All the scores of an array as one family of tests."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._checks import check_choice
from ..detection.scores import (
    NAN_POLICIES,
    Scores,
    as_scores,
    check_values,
    keys_of,
    mask_of,
    unmasked_nan,
)
from ..detection.transforms import NO_DF
from ..kernels.pvalues import fill_pvalues
from ..kernels.tails import Scale


class Family(NamedTuple):
    """Valid scores without the missing ones, and how to put a result for each back in its place."""

    scores: Scores  # Flat. Empty where a NaN propagates to every result.
    scale: Scale
    shape: tuple[int, ...]
    present: NDArray[np.bool_] | None  # None if all are.
    masked: NDArray[np.bool_] | None

    def keys(self) -> NDArray[np.float64]:
        """Return a new array of keys, which rise with the p-values."""
        return keys_of(self.scores, self.scale)

    def pvalues(self, scores: Scores | None = None, log: bool = False) -> NDArray[np.float64]:
        """Return the p-values of the family, or of other `scores` of its kind."""
        source = self.scores if scores is None else scores
        out = np.empty(len(source))
        fill_pvalues(source, NO_DF, out, log, *self.scale)
        return out

    def placed(self, values: NDArray[Any], missing: Any) -> NDArray[Any]:
        """Return one value for each score in the input's shape, with `missing` for the others."""
        if self.present is None:
            return values.reshape(self.shape)
        out = np.full(self.shape, missing, dtype=values.dtype)
        out[self.present] = values
        return out

    def result(self, values: NDArray[np.float64]) -> Any:
        """Return `placed` numbers as users get them: masked like the input, or a scalar for one."""
        out = self.placed(values, np.nan)
        return out[()] if self.masked is None else np.ma.masked_array(out, self.masked, copy=True)


def check_family(x: Any, scale: Scale, nan_policy: str) -> Family:
    """Validate the scores `x`, and leave out those that are missing."""
    check_choice("nan_policy", nan_policy, NAN_POLICIES)
    scores = as_scores(x)
    check_values(x, scores, scale, nan_policy)
    if not np.isnan(scores.min()):
        return Family(scores.ravel(), scale, scores.shape, None, None)
    present = ~np.isnan(scores)
    if nan_policy == "propagate" and unmasked_nan(x, scores).any():
        present = np.zeros_like(present)
    elif not present.any():
        raise ValueError("x holds no value that is not missing")
    return Family(scores[present], scale, scores.shape, present, mask_of(x))
