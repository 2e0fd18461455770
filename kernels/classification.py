"""Train a threshold classifier in the rare and weak model, and find its test error, with no data matrix.

The features' z-scores are drawn directly, and a rule with weights w errs with chance Φ(−w′μ/‖w‖).
A replicate's noise is drawn once for all strengths. Only the null scores that could be selected
are kept, so each further strength costs about α0·p steps, not p.
"""

from math import fabs, sqrt
from typing import Annotated, NamedTuple

from numpy import int64, uint64
from numpy.typing import NDArray

from .buckets import Row
from .compiler import Array, Floats, OutFloats, kernel
from .draws import binomial, normal, subkey
from .inverse_tails import normal_isf, normal_sf
from .methods import Method, last_rank
from .scan import CROWDED, maximum
from .search import Counts, new_search, no_best, settle
from .tails import Scale, key_of
from .weights import weight

Sums = Annotated[NDArray[int64], Array("int64", 2, readonly=False)]

COLUMNS = 5
ERROR, SQUARED_ERROR, SELECTED, FOUND, SIGNALS = range(COLUMNS)
UNIT = 2.0**-36  # Errors are summed as multiples of this, so the order of summing changes no bit.


class Study(NamedTuple):
    """The model and the classifier. The z-score of a signal has mean √n·μ, its strength."""

    features: int
    samples: int
    epsilon: float
    method: Method
    scale: Scale
    weighting: int


def leading_nulls(study: Study, noise: OutFloats, out: OutFloats) -> int:
    """Copy all of `noise` beyond some size that leaves one more than the ranks searched. Count it."""
    needed = last_rank(study.method, study.features) + 1.0
    share = (needed + 2.0 * sqrt(needed)) / max(len(noise), 1) * (0.5 if study.scale.two_sided else 1.0)
    while True:
        edge = normal_isf(share) if share < 0.5 else 0.0
        kept = tested = 0
        for i in range(len(noise)):
            out[uint64(kept)] = noise[i]
            kept += abs(noise[i]) >= edge
        for i in range(kept):
            tested += key_of(study.scale, out[i]) < 0.0
        if tested >= needed or edge == 0.0:
            return kept
        share *= 1.5


def threshold_of(study: Study, scores: OutFloats, floats: OutFloats, ints: Counts) -> float:
    """Return |z| at the objective's maximum. `floats` has room for all the scores after its scratch."""
    row = Row(0, 1, len(scores))
    best, status = maximum(scores, row, study.method, study.scale, study.features, floats, ints)
    if status == CROWDED:
        keys = floats[len(floats) - len(scores) :]
        for i in range(len(scores)):
            keys[i] = key_of(study.scale, scores[i])
        search = new_search(study.method, study.scale, len(scores), study.features)
        best = settle(search, keys, 0, no_best(), floats)
    return abs(best.key)


def take_selected(scores: OutFloats, threshold: float, out: OutFloats) -> tuple[int, float]:
    """Copy the scores at or beyond `threshold`. Return their number and the largest size left."""
    count, next_size = 0, 0.0
    for i in range(len(scores)):  # Without a branch, which would be mispredicted half the time.
        size = fabs(scores[i])
        out[uint64(count)] = scores[i]
        count += size >= threshold
        next_size = max(next_size, size if size < threshold else 0.0)
    return count, next_size


def weight_sums(weighting: int, selected: OutFloats, next_size: float) -> tuple[float, float]:
    """Return Σw and Σw²."""
    total = squares = 0.0
    for i in range(len(selected)):
        w = weight(weighting, selected[i], next_size)
        total += w
        squares += w * w
    return total, squares


@kernel
def add_replicates(
    study: Study,
    strengths: Floats,
    count_key: uint64,
    noise_key: uint64,
    start: int,
    stop: int,
    noise: OutFloats,
    scores: OutFloats,
    floats: OutFloats,
    ints: Counts,
    sums: Sums,
) -> None:
    """Add the outcomes of the replicates from `start` up to `stop` to a row of `sums` a strength."""
    for replicate in range(start, stop):
        signals = binomial(subkey(count_key, replicate), study.features, study.epsilon)
        key = subkey(noise_key, replicate)
        for j in range(len(noise)):
            noise[j] = normal(subkey(key, j))
        size = signals + leading_nulls(study, noise[signals:], scores[signals:])
        for i in range(len(strengths)):
            for j in range(signals):
                scores[j] = noise[j] + strengths[i]
            threshold = threshold_of(study, scores[:size], floats, ints)
            found, next_signal = take_selected(scores[:signals], threshold, floats)
            noisy, next_null = take_selected(scores[signals:size], threshold, floats[found:])
            next_size = max(next_signal, next_null)
            drift, squares = weight_sums(study.weighting, floats[:found], next_size)
            squares += weight_sums(study.weighting, floats[found : found + noisy], next_size)[1]
            error = normal_sf(drift * strengths[i] / sqrt(study.samples * squares))
            sums[i, ERROR] += int(error / UNIT + 0.5)
            sums[i, SQUARED_ERROR] += int(error * error / UNIT + 0.5)
            sums[i, SELECTED] += found + noisy
            sums[i, FOUND] += found
            sums[i, SIGNALS] += signals
