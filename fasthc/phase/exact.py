"""A detection map's error rates from the exact laws."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels.methods import Method
from ..laws.power import powers
from ..simulation.driver import Driver
from .cells import Cells
from .cutoffs import exact_ladder
from .maps import Floats

RUNGS = 257  # One more than a power of 2. The best is within 10⁻⁴ of the least error between them.
Rungs = NDArray[np.intp]


def exact_errors(
    driver: Driver, cells: Cells, methods: Sequence[Method], rule: str, level: Any
) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the cut-offs, type I and II errors, and zeros for standard errors, by method and cell."""

    def one_map(stage: str, method: Method) -> Floats:
        cutoffs, type_i = exact_ladder(rule, level, RUNGS, method, cells.n)

        def work(start: int, stop: int) -> Floats:
            models = [cells[cell] for cell in range(start, stop)]
            rung, total = _least(
                lambda at: type_i[at] + (1 - powers(models, method, cutoffs[at])),
                len(cutoffs),
                len(models),
            )
            return np.column_stack([cutoffs[rung], type_i[rung], total - type_i[rung]])

        return driver.rows(stage, work, (cells.size, 3))

    found = np.array([one_map(f"map {m + 1}", method) for m, method in enumerate(methods)])
    return found[..., 0], found[..., 1], found[..., 2], np.zeros(found.shape[:2])


def _least(error: Callable[[Rungs], Floats], rungs: int, count: int) -> tuple[Rungs, Floats]:
    """Return where each of `count` cells' errors is least, and that error: scan coarsely, then halve."""
    step = max(1, rungs // 16)
    scanned = np.array([error(np.full(count, rung)) for rung in range(0, rungs, step)])
    best, least = step * scanned.argmin(axis=0), scanned.min(axis=0)
    while step := step // 2:
        for trial in np.clip([best - step, best + step], 0, rungs - 1):
            values = error(trial)
            best, least = np.where(values < least, trial, best), np.minimum(values, least)
    return best, least
