"""What every test for signals returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels.tails import Scale
from .maxima import Maxima
from .statistic import Methods, per_method, unpacked


@dataclass(frozen=True)
class Detection:
    """The result of `detect`. Its numbers are scalars for one sample and arrays for several.

    Attributes
    ----------
    statistic : float
        The objective's maximum.
    pvalue, log_pvalue : float
        The chance of as large a statistic with no signal. The logarithm stays accurate where the
        p-value underflows or the statistic overflows.
    standard_error : float
        Of a simulated p-value; 0 for an exact one.
    rank : int
        Where the maximum is first reached, counting from 1 at the most significant score.
    threshold : float
        The score at that rank; its absolute value if the test is two-sided.
    n : int
        The number of tests.
    labels : ndarray or None
        The sets along the last axis, if `groups` was given.
    simulated : bool
        Whether the p-value comes from a simulation.
    """

    statistic: Any
    pvalue: Any
    log_pvalue: Any
    standard_error: Any
    rank: Any
    threshold: Any
    n: Any
    labels: NDArray[Any] | None
    simulated: Any


def detection(
    maxima: Maxima, scale: Scale, method: Methods, p: Any, log_p: Any, error: Any, simulated: list[bool]
) -> Detection:
    """Name the results, each of whose first axes runs over the methods."""
    threshold = maxima.key * scale.sign + 0.0  # Adding 0 turns −0 into 0.
    fields = unpacked(maxima.packed), p, log_p, error, maxima.rank, threshold, maxima.count
    values: list[Any] = [per_method(field, method) for field in fields]
    values += [maxima.groups and maxima.groups.labels, per_method(np.array(simulated), method)]
    return Detection(*values)
