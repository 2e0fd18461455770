"""A detection map's error rates from the exact laws."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..jobs.driver import Driver
from ..kernels.methods import Method
from ..laws.power import powers
from .cells import Cells
from .cutoffs import exact_ladder
from .maps import Floats

# The rungs of a rule's ladder, and the stride of the first scan over them. The best rung is within
# 10⁻⁴ of the least error between rungs.
SEARCHES = {"level": (1, 1), "optimal": (257, 16), "asymptotic": (65, 16)}
Indices = NDArray[np.intp]


def exact_errors(
    driver: Driver, cells: Cells, methods: Sequence[Method], rule: str, level: Any
) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the cut-offs, type I and II errors, and zeros for standard errors, by method and cell."""
    rungs, stride = SEARCHES[rule]

    def one_map(stage: str, method: Method) -> Floats:
        cutoffs, type_i = exact_ladder(rule, level, rungs, method, cells.n)

        def work(start: int, stop: int) -> Floats:
            models = [cells[cell] for cell in range(start, stop)]

            def missed(which: Indices, at: Indices) -> Floats:
                return 1 - powers([models[i] for i in which], method, cutoffs[at])

            rung, type_ii = _least(type_i, missed, len(models), stride)
            return np.column_stack([cutoffs[rung], type_i[rung], type_ii])

        return driver.rows(stage, work, (cells.size, 3))

    found = np.array([one_map(f"map {m + 1}", method) for m, method in enumerate(methods)])
    return found[..., 0], found[..., 1], found[..., 2], np.zeros(found.shape[:2])


def _least(
    type_i: Floats, missed: Callable[[Indices, Indices], Floats], count: int, stride: int
) -> tuple[Indices, Floats]:
    """Return the best rung of each of `count` cells and its type II error: scan coarsely, then halve."""
    best, type_ii, floor = np.zeros(count, np.intp), np.full(count, np.inf), np.zeros(count)

    def attempt(which: Indices, at: Indices) -> Floats:
        values = missed(which, at)
        better = type_i[at] + values < type_i[best[which]] + type_ii[which]
        best[which[better]], type_ii[which[better]] = at[better], values[better]
        return values

    for rung in range(0, len(type_i), stride):  # The type II error rises, so the last one is a floor.
        hopeful = np.flatnonzero(type_i[rung] + floor < type_i[best] + type_ii)
        floor[hopeful] = attempt(hopeful, np.full(len(hopeful), rung))
    while stride := stride // 2:
        centre, order = best.copy(), best.argsort()  # Neighbours with one cut-off share its boundary.
        for trial in centre - stride, centre + stride:
            which = order[((best == centre) & (trial >= 0) & (trial < len(type_i)))[order]]
            attempt(which, trial[which])
    return best, type_ii
