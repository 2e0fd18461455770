"""All the scores of an array as one family of tests."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..detection.plans import critical_key
from ..detection.scores import FLOATING, Scores, as_scores, check_values, keys_of, unmasked_nan
from ..detection.transforms import NO_DF, like_input
from ..kernels.compiler import unchecked
from ..kernels.levels import count_all_keys
from ..kernels.pvalues import fill_pvalues
from ..kernels.tails import Scale


class Family(NamedTuple):
    """Valid scores without the missing ones, and how to put a result for each back in its place."""

    scores: Scores  # Contiguous and flat. Empty where a NaN propagates to every result.
    scale: Scale
    given: Any  # The user's input.
    shape: tuple[int, ...]
    present: NDArray[np.bool_] | None  # None if all are.

    def keys(self) -> NDArray[np.float64]:
        """Return a new array of keys, which rise with the p-values."""
        return keys_of(self.scores, self.scale)

    def pvalues(self, scores: Scores | None = None, log: bool = False) -> NDArray[np.float64]:
        """Return the p-values of the family, or of other contiguous `scores` of its kind."""
        source = self.scores if scores is None else scores
        out = np.empty(len(source))
        unchecked(fill_pvalues, FLOATING[source.dtype])(source, NO_DF, out, log, *self.scale)
        return out

    def count_above(self, level: float) -> int:
        """Return how many of the p-values exceed `level`."""
        significant, n = _count(self.scores, self.scale, critical_key(self.scale, level))
        return n - significant

    def placed(self, values: NDArray[Any], missing: Any) -> NDArray[Any]:
        """Return one value for each score in the input's shape, with `missing` for the others."""
        if self.present is None:
            return values.reshape(self.shape)
        out = np.full(self.shape, missing, dtype=values.dtype)
        out[self.present] = values
        return out

    def result(self, values: NDArray[np.float64]) -> Any:
        """Return `placed` numbers as users get them."""
        return like_input(self.given, self.placed(values, np.nan))


def _count(flat: Scores, scale: Scale, limit: float) -> tuple[int, int]:
    return unchecked(count_all_keys, FLOATING[flat.dtype])(flat, limit, scale, False)


def check_family(x: Any, scale: Scale, nan_policy: str) -> Family:
    """Validate the scores `x`, and leave out those that are missing. The options are checked."""
    scores = as_scores(x)
    flat = scores.ravel()
    if _count(flat, scale, 0.0)[1] == len(flat):
        return Family(flat, scale, x, scores.shape, None)
    check_values(x, scores, scale, nan_policy)
    present = ~np.isnan(scores)
    if nan_policy == "propagate" and unmasked_nan(x, scores).any():
        present = np.zeros_like(present)
    elif not present.any():
        raise ValueError("x holds no value that is not missing")
    return Family(scores[present], scale, x, scores.shape, present)
