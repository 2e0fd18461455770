"""A detection map's error rates by Monte Carlo. Cut-offs are tuned and scored on separate replicates."""

import functools
from collections.abc import Callable, Sequence
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._checks import DEFAULT_LEVEL
from ..jobs.driver import Driver
from ..jobs.seeds import derive_seed
from ..kernels.methods import BERK_JONES, EXACT_BERK_JONES, Method
from ..laws.null import has_exact_law
from ..simulation.models import NormalMixture
from ..simulation.sampler import LIKELIHOOD_RATIO, Sampler
from .cells import Cells
from .cutoffs import exact_ladder, ladder
from .maps import Floats

RUNGS = 65
MOST_TUNING = 50_000  # Replicates that choose a cell's cut-off. Their counts fit 16 bits.
MOST_CALIBRATION = 100_000  # Null replicates kept to find quantiles, unless the level needs more.
TAIL_REPLICATES = 50  # The fewest of them beyond the cut-off of a level.
# Berk–Jones's last digits vary with the release and the C library. After a resume, a statistic that ties
# with a stored quantile must still fall short of the cut-off.
MARGINS = {BERK_JONES: 1e-10, EXACT_BERK_JONES: 1e-10}
STAGES = ("calibration", "null", "tuning", "cells", "oracle")  # Each has a random stream of its own.


def simulated_errors(
    driver: Driver, cells: Cells, statistics: Sequence[Any], rule: str, level: Any, replicates: int
) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the cut-offs, type I and II errors, and their mean's standard error, by method and cell."""
    cutoffs, type_i, variance = _ladders(driver, cells, statistics, rule, level, replicates)
    chosen = np.zeros((len(statistics), cells.size), int)
    oracles = [m for m, each in enumerate(statistics) if each == LIKELIHOOD_RATIO]
    if rule != "level" and (tuned := [m for m in range(len(statistics)) if m not in oracles]):
        power = _tuning_power(driver, cells, [statistics[m] for m in tuned], cutoffs[tuned], replicates)
        chosen[tuned] = (type_i[tuned] - power).argmin(axis=2).T
    cutoffs, type_i, variance = (np.take_along_axis(x, chosen, 1) for x in (cutoffs, type_i, variance))

    def rejections(stage: str, which: Any) -> tuple[Floats, Floats]:
        draw = _drawer(driver, stage, cells.__getitem__, [statistics[m] for m in which])
        bars = np.ascontiguousarray(cutoffs[which].T)

        def work(cell: int, start: int, stop: int) -> NDArray[Any]:
            bar = bars[cell]
            return (draw(cell, start, stop, bar, bar) >= bar[:, None]).sum(axis=1)

        return _rate(driver.counts(stage, work, bars.shape, replicates).T, replicates)

    power, spread = rejections("cells", range(len(statistics)))
    if oracles:
        type_i[oracles], variance[oracles] = rejections("oracle", oracles)
    return cutoffs, type_i, 1 - power, np.sqrt(variance + spread) / 2


def _ladders(
    driver: Driver, cells: Cells, statistics: Sequence[Any], rule: str, level: Any, replicates: int
) -> tuple[Floats, Floats, Floats]:
    """Return each method's cut-offs, their type I errors and those errors' variances.

    The oracle's are left at 0: that is its cut-off, and its null law differs from cell to cell.
    """
    rungs, unknown = 1 if rule == "level" else RUNGS, []
    cutoffs, type_i, variance = np.zeros((3, len(statistics), rungs))
    for m, each in enumerate(statistics):
        if isinstance(each, Method) and has_exact_law(each) and cells.null is None:
            cutoffs[m], type_i[m] = exact_ladder(rule, level, rungs, each, cells.n)
        elif each != LIKELIHOOD_RATIO:
            unknown.append(m)
    if unknown:
        null, scored = cells.null or NormalMixture(cells.n), [statistics[m] for m in unknown]
        fewest = ceil(TAIL_REPLICATES / (level or DEFAULT_LEVEL))
        first, fresh = (_drawer(driver, stage, lambda _: null, scored) for stage in STAGES[:2])
        shape = (max(fewest, min(replicates, MOST_CALIBRATION)), len(unknown))
        samples = driver.rows("calibration", lambda *span: first(0, *span).T, shape)
        for m, sample in zip(unknown, samples.T, strict=True):
            critical = functools.partial(_isf, statistics[m], sample)
            cutoffs[m] = ladder(rule, level, rungs, statistics[m], cells.n, critical)
        bars, count = cutoffs[unknown], max(fewest, replicates)
        hits = driver.counts("null", lambda *task: _hits(fresh(*task), bars), (1, *bars.shape), count)
        type_i[unknown], variance[unknown] = _rate(hits[0], count)
    return cutoffs, type_i, variance


def _tuning_power(
    driver: Driver, cells: Cells, statistics: Sequence[Any], cutoffs: Floats, replicates: int
) -> Floats:
    """Return the power by cell, method and cut-off, from replicates that nothing else uses."""
    draw, count = _drawer(driver, "tuning", cells.__getitem__, statistics), min(replicates, MOST_TUNING)

    def work(cell: int, start: int, stop: int) -> NDArray[np.intp]:
        return _hits(draw(cell, start, stop, cutoffs[:, 0], cutoffs[:, -1]), cutoffs)

    return driver.counts("tuning", work, (cells.size, *cutoffs.shape), count, np.uint16) / count


def _drawer(
    driver: Driver, stage: str, model_of: Callable[[int], Any], statistics: Sequence[Any]
) -> Callable[..., Floats]:
    """Return ``draw(cell, start, stop, ...)``, which is `Sampler.draw` for that cell."""

    @functools.lru_cache(maxsize=2 * driver.threads)  # A cell's replicates may come in several spans.
    def sampler(cell: int) -> Sampler:
        seed = derive_seed(driver.seed, STAGES.index(stage), cell)
        return Sampler(model_of(cell), list(statistics), seed, null=stage == "oracle")

    return lambda cell, *arguments: sampler(cell).draw(*arguments)


def _hits(values: Floats, cutoffs: Floats) -> NDArray[np.intp]:
    """Count each method's values at or above each of its cut-offs."""
    below = [np.searchsorted(row, bars) for row, bars in zip(np.sort(values), cutoffs, strict=True)]
    return values.shape[1] - np.array(below)


def _isf(statistic: Any, sample: Floats, levels: Floats) -> Floats:
    """Return cut-offs just above the quantiles, so that a statistic with ties holds its level too."""
    largest = np.finfo(float).max / 4
    quantiles = np.quantile(sample.clip(-largest, largest), 1 - levels, method="inverted_cdf")
    margin = MARGINS.get(statistic.formula, 0) if isinstance(statistic, Method) else 0
    return np.nextafter(quantiles + margin * np.abs(quantiles), np.inf)


def _rate(hits: NDArray[Any], count: int) -> tuple[Floats, Floats]:
    """Return a frequency and its variance. Agresti and Coull's rule keeps that sound near 0 and 1."""
    smoothed = (hits + 2) / (count + 4)
    return hits / count, smoothed * (1 - smoothed) / count
