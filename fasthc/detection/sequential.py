"""Monte Carlo p-values that stop once they are clearly large.

Besag and Clifford (1991), Biometrika 78, 301–304: if the h-th null statistic to reach the observed
one is the L-th drawn, p = h/L. If the replicates run out first, p = (1 + hits)/(1 + replicates).
Both hold their level exactly.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._checks import check_count
from .._threads import check_workers, thread_map
from ..jobs.seeds import check_seed, fresh_seed
from ..kernels.hits import count_hits
from .groups import Indices

Floats = NDArray[np.float64]
# From the number of a first draw, a count and the observed statistics that are still active, so many
# null statistics: in one row for them all, or a row for each.
Draw = Callable[[int, int, Indices], Floats]

ENOUGH = 100  # Hits at which to stop: a small p-value then has a standard error of a tenth of itself.
FIRST_BATCH = 256
FEWEST_SCORES, BATCH_SCORES, MOST_SCORES = 1 << 12, 1 << 17, 1 << 22  # In a batch.


class Plan(NamedTuple):
    """How to simulate."""

    replicates: int
    seed: np.uint64
    workers: int

    def threads(self, sets: int) -> tuple[int, int]:
        """Return the threads that share the sets, if there are many, and else those for the batches."""
        return (self.workers, 1) if sets >= 4 * self.workers else (1, self.workers)


def check_plan(replicates: Any, rng: Any, workers: Any) -> Plan:
    """Return the plan that a caller's options describe."""
    seed = check_seed(rng)
    key = np.uint64(fresh_seed() if seed is None else seed)
    return Plan(check_count("replicates", replicates), key, check_workers(workers))


def sequential_pvalues(
    observed: Floats, draw: Draw, length: int, replicates: int, workers: int
) -> tuple[Floats, Floats]:
    """Return p and its standard error for packed statistics. A draw is about `length` scores."""
    hits, used = np.zeros((2, len(observed)), np.int64)
    active = np.arange(len(observed))

    def run(task: tuple[int, int, Indices]) -> tuple[Indices, Floats]:
        return task[2], np.array(draw(*task), order="C")

    tasks = ((start, count, active) for start, count in _batches(length, replicates))
    first = run(next(tasks))  # It is often the last, and threads would run far beyond it.
    for wanted, null in itertools.chain([first], thread_map(run, tasks, workers)):
        count_hits(null, observed, wanted, ENOUGH, hits, used, np.empty(null.shape[1], np.int64))
        active = active[hits[active] < ENOUGH]
        if not len(active):
            break
    ran_out = hits < ENOUGH
    p = (hits + ran_out) / (used + ran_out)
    return p, np.sqrt(p * (1 - p) / used)


def _batches(length: int, replicates: int) -> Iterator[tuple[int, int]]:
    """Yield the first draw and the size of each batch. They start small, as most p-values are large."""
    size = max(1, FEWEST_SCORES // length, min(FIRST_BATCH, MOST_SCORES // length))
    start, largest = 0, max(size, BATCH_SCORES // length)
    while start < replicates:
        yield start, min(size, replicates - start)
        start += size
        size = max(size, min(start // 2, largest))
