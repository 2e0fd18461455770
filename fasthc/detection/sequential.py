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
from ..jobs.seeds import check_seed, derive_seed, fresh_seed
from ..kernels.methods import Method
from ..kernels.resampled import count_hits
from ..kernels.tails import Scale
from .maxima import find_maxima

Floats = NDArray[np.float64]
Batch = tuple[int, int]  # A seed and a count.
Draw = Callable[[int, int], Floats]  # From a seed and a count, a new matrix with a null sample a row.

ENOUGH = 100  # Hits at which to stop: a small p-value then has a standard error of a tenth of itself.
FIRST_BATCH, BATCH_SCORES, MOST_SCORES = 256, 1 << 17, 1 << 22
TASK_SCORES = 1 << 15  # Smaller batches are scored together, as a call costs more than their draws.


class Plan(NamedTuple):
    """How to simulate."""

    replicates: int
    seed: int
    workers: int

    def for_set(self, index: int, workers: int) -> "Plan":
        """Return the plan of one set, with a stream of its own."""
        return Plan(self.replicates, derive_seed(self.seed, index), workers)


def check_plan(replicates: Any, rng: Any, workers: Any) -> Plan:
    """Return the plan that a caller's options describe."""
    seed = check_seed(rng)
    seed = fresh_seed() if seed is None else seed
    return Plan(check_count("replicates", replicates), seed, check_workers(workers))


def for_each_set(work: Callable[[int, Plan], None], sets: int, plan: Plan) -> None:
    """Call `work` on each set. Threads share the sets if there are many, and else each one's draws."""
    across = sets >= 4 * plan.workers
    outer, inner = (plan.workers, 1) if across else (1, plan.workers)
    list(thread_map(lambda index: work(index, plan.for_set(index, inner)), range(sets), outer))


def sequential_pvalues(
    observed: Floats, draw: Draw, length: int, method: Method, scale: Scale, plan: Plan
) -> tuple[Floats, Floats]:
    """Return p and its standard error for packed statistics of samples of `length` scores."""
    hits, used = np.zeros((2, len(observed)), np.int64)
    active = np.arange(len(observed))

    def null_statistics(batches: list[Batch]) -> Floats:
        samples = [draw(*batch) for batch in batches]
        joined = np.concatenate(samples) if len(samples) > 1 else samples[0]
        return find_maxima(joined, [method], scale).packed[0].copy()

    tasks = _tasks(length, plan)  # Threads would run far ahead of the first, which is often the last.
    first = null_statistics(next(tasks))
    for null in itertools.chain([first], thread_map(null_statistics, tasks, plan.workers)):
        count_hits(null, observed, active, ENOUGH, hits, used)
        active = active[hits[active] < ENOUGH]
        if not len(active):
            break
    p = np.where(hits < ENOUGH, (1 + hits) / (1 + used), hits / used)
    return p, np.sqrt(p * (1 - p) / used)


def _tasks(length: int, plan: Plan) -> Iterator[list[Batch]]:
    """Yield the batches of each task. They start small, as most p-values are large."""
    size = max(1, min(FIRST_BATCH, MOST_SCORES // length))
    start, largest = 0, max(size, BATCH_SCORES // length)
    while start < plan.replicates:
        batches, enough = [], min(start + 1 + min(2 * start, TASK_SCORES // length), plan.replicates)
        while start < enough:
            batches.append(((plan.seed + start) % 2**64, min(size, plan.replicates - start)))
            start += size
            size = max(size, min(start // 2, largest))
        yield batches
