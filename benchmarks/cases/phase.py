"""Phase diagrams

The maps are coarser than 100 × 100, but cover the same regions. The rows for two threads and two ranks
need two idle cores.
"""

import functools
import itertools
import tempfile
import time
from pathlib import Path

from fasthc import NormalMixture, phase_diagram

from ..baselines import tuned_replicates
from ..ranks import on_two_ranks
from . import Case

N, REPLICATES = 10**4, 1000
simulated = functools.partial(phase_diagram, N, replicates=REPLICATES, rng=0, workers=1)


def against_numpy(region, cutoff="level", n=N, replicates=REPLICATES, theirs=10):
    diagram = phase_diagram(n, region=region, grid=8)
    models = [NormalMixture.from_phase(n, *cell) for cell in itertools.product(diagram.beta, diagram.r)]
    return (
        lambda: phase_diagram(
            n, region=region, grid=8, cutoff=cutoff, replicates=replicates, rng=0, workers=1
        ),
        lambda: [tuned_replicates(n, model.epsilon, model.mu, theirs) for model in models],
    )


def exact(region):
    return (
        lambda: phase_diagram(N, region=region, grid=20, workers=1),
        lambda: simulated(region=region, grid=20),
    )


def within_budget(n, grid):
    return lambda: phase_diagram(n, grid=grid, workers=2), lambda: time.sleep(0.05)


def threads(**options):
    return tuple(functools.partial(phase_diagram, N, workers=count, **options) for count in (2, 1))


def two_ranks():
    call = f"phase_diagram({N}, grid=55, replicates={REPLICATES}, rng=0, workers=1, comm=comm)"
    return on_two_ranks(call), lambda: simulated(grid=55)


def checkpoints():
    def run():
        with tempfile.TemporaryDirectory() as folder:
            simulated(grid=55, out=Path(folder, "map.npz"))

    return run, lambda: simulated(grid=55)


NUMPY, MONTE_CARLO = "`tuned_replicates`", "`phase_diagram`, n = 10⁴, 1,000 replicates"
CASES = [
    Case(f"{MONTE_CARLO}, sparse", NUMPY, 8, lambda: against_numpy("sparse"), 100),
    Case(f"{MONTE_CARLO}, dense", NUMPY, 8, lambda: against_numpy("dense"), 100),
    Case(f"{MONTE_CARLO}, tuned cut-offs", NUMPY, None, lambda: against_numpy("dense", "optimal"), 200),
    Case(
        "`phase_diagram`, n = 100, 10 replicates",
        NUMPY,
        None,
        lambda: against_numpy("sparse", n=100, replicates=10),
    ),
    Case("the sparse map, exact", "1,000 replicates", 5, lambda: exact("sparse")),
    Case("the dense map, exact", "1,000 replicates", 5, lambda: exact("dense")),
    Case("100 × 100 cells, exact, n = 10⁴, two threads", "10 s", 1, lambda: within_budget(N, 100), 200),
    Case(
        "20 × 20 cells, exact, n = 10¹², two threads",
        "7.2 s, or 3 minutes for 100 × 100",
        1,
        lambda: within_budget(10**12, 20),
        144,
    ),
    Case("exact map, two threads", "one", 1.8, lambda: threads(grid=100)),
    Case("Monte Carlo map, two threads", "one", 1.8, lambda: threads(grid=55, replicates=REPLICATES)),
    Case("Monte Carlo map, two ranks", "one", 1.8, two_ranks),
    Case("Monte Carlo map with checkpoints", "without", 0.98, checkpoints),
]
