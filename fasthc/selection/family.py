"""All the scores of an array as one family of tests."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..detection.plans import critical_key
from ..detection.scores import FLOATING, Scores, as_scores, check_values, keys_of, unmasked_nan
from ..detection.transforms import NO_DF, like_input, shaped_like
from ..kernels.compiler import unchecked
from ..kernels.levels import count_all_keys
from ..kernels.pvalues import fill_pvalues
from ..kernels.ranking import direction
from ..kernels.tails import Scale, p_scale

STOREY_CUT = 0.5
FEW = 256  # Scores that are sorted sooner than asked whether they need it.
KEYS = p_scale()


def direction_of(scores: Scores, scale: Scale) -> int:
    """Return 1 if many contiguous scores go from the most significant to the least, −1 if back, or 0."""
    return unchecked(direction, FLOATING[scores.dtype])(scores, scale) if len(scores) > FEW else 0


def sort_keys(keys: Scores) -> Scores:
    """Return contiguous `keys` sorted, perhaps in place. NumPy takes as long if they are in order."""
    if not (way := direction_of(keys, KEYS)):
        keys.sort()
    return keys if way >= 0 else keys[::-1].copy()


class Family:
    """The valid scores of `x` without the missing ones, and how to put their results in place."""

    __slots__ = ("given", "large", "present", "scale", "scores", "whole")

    def __init__(self, x: Any, scale: Scale, nan_policy: str) -> None:
        self.given, self.scale, self.whole = x, scale, as_scores(x)
        self.scores = self.whole.ravel("A")  # Empty where a NaN propagates to every result.
        self.present: NDArray[np.bool_] | None = None  # None if all are.
        count, limit, single = _counter(self.scores.dtype, scale)
        small, valid = count(self.scores, limit, scale, single)
        self.large: int = valid - small  # How many p-values exceed STOREY_CUT.
        if valid < len(self.scores):
            self._leave_out_missing(valid, nan_policy)

    def _leave_out_missing(self, valid: int, nan_policy: str) -> None:
        present = ~np.isnan(self.scores)
        if nan_policy == "raise" or np.count_nonzero(present) > valid:
            check_values(self.given, self.whole, self.scale, nan_policy)
        if nan_policy == "propagate" and unmasked_nan(self.given, self.whole).any():
            present[:] = False
        elif not valid:
            raise ValueError("x holds no value that is not missing")
        self.scores, self.present = self.scores[present], present

    def pvalues(self, scores: Scores | None = None, log: bool = False) -> NDArray[np.float64]:
        """Return the p-values of the family, or of other contiguous `scores` of its kind."""
        source = self.scores if scores is None else scores
        out = np.empty(len(source))
        unchecked(fill_pvalues, FLOATING[source.dtype])(source, NO_DF, out, log, *self.scale)
        return out

    def in_order(self) -> tuple[Scores, NDArray[np.float64]]:
        """Return the sorted keys and their p-values."""
        keys = sort_keys(keys_of(self.scores, self.scale, self.scores.dtype))
        return keys, self.pvalues(keys if self.scale.sign > 0 else -keys)

    def storey_nulls(self, added: int = 1) -> float:
        """Return Storey's estimate of π0·n, not clipped. FDR control needs 1 `added` to the count."""
        return (self.large + added) / (1 - STOREY_CUT)

    def placed(self, values: NDArray[Any], missing: Any) -> NDArray[Any]:
        """Return one value for each score in the input's shape, with `missing` for the others."""
        if self.present is not None:
            known, values = values, np.full(len(self.present), missing)
            values[self.present] = known
        return shaped_like(self.whole, values)

    def result(self, values: NDArray[np.float64]) -> Any:
        """Return `placed` numbers as users get them."""
        return like_input(self.given, self.placed(values, np.nan))


@functools.lru_cache(maxsize=256)
def _counter(dtype: Any, scale: Scale) -> tuple[Any, float, bool]:
    """Return `count_all_keys`, and its `limit` and `single` for STOREY_CUT."""
    limit = critical_key(scale, STOREY_CUT)
    return unchecked(count_all_keys, FLOATING[dtype]), limit, dtype == np.float32
