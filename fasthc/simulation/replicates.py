"""Monte Carlo replicates of statistics."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._checks import check_count, check_flag
from ..jobs import ranks
from ..jobs.driver import Driver
from .models import KernelMixture, MixtureModel
from .sampler import LIKELIHOOD_RATIO, Floats, Model, Sampler, Score, check_statistics, grain_of


class Simulation:
    """The checked arguments of `simulate`, so that a mistake is met before any file or seed."""

    def __init__(
        self, model: Model, method: Any, replicates: int, start: int, alpha0: Any, null: bool
    ) -> None:
        if not isinstance(model, MixtureModel) and (not callable(model) or isinstance(model, type)):
            raise TypeError(
                f"model = {model!r} is neither a model, such as NormalMixture(1000), nor a function "
                "that draws p-values"
            )
        check_flag("null", null)
        n = model.n if isinstance(model, MixtureModel) else None
        self.model, self.null, self.statistics = model, null, check_statistics(method, alpha0, n)
        self.replicates, self.start = (
            check_count("replicates", replicates),
            check_count("start", start, 0),
        )
        no_signals = isinstance(model, KernelMixture) and model.record.epsilon == 0
        if no_signals and LIKELIHOOD_RATIO in self.statistics:
            raise ValueError(
                f"method = {LIKELIHOOD_RATIO!r} needs a model with signals; for its law without "
                "them, give that model and null=True (--null)"
            )

    def run(self, driver: Driver) -> Floats:
        """Return a row for each method."""
        with ranks.together(driver.comm):
            sampler = Sampler(self.model, self.statistics, driver.seed, self.null)
        rows = driver.rows(
            "replicates",
            lambda first, last: sampler.draw(self.start + first, self.start + last).T,
            (self.replicates, len(self.statistics)),
            grain=grain_of(self.model, self.statistics),
        )
        return rows.T


def simulate(
    model: Model,
    method: str | Score | Sequence[str | Score] = "hc",
    *,
    replicates: int,
    start: int = 0,
    alpha0: float | Sequence[float] = 0.5,
    null: bool = False,
    rng: int | np.random.Generator | None = None,
    workers: int = -1,
    comm: Any = None,
) -> Floats:
    """Draw replicates of a statistic. One seed gives the same bits on any threads and ranks.

    Parameters
    ----------
    model : NormalMixture, ChiSquareMixture, DistributionMixture or function
        A function takes a `numpy.random.Generator` and returns one sample of p-values.
    method : str, function, or a sequence of them
        A method of `statistic`; "likelihood_ratio", the logarithm of the oracle's ratio; or a
        function from one sample's sorted p-values to a number. Several are scored on the same
        samples, and add a leading axis. The last two kinds need n ≤ 10⁷.
    replicates : int
        How many samples to score.
    start : int
        The number of the first replicate, so that separate jobs can extend one stream.
    alpha0 : float, or one for each method
        The fraction of the ranks that is searched.
    null : bool
        Draw the samples without signals, while "likelihood_ratio" still looks for the model's.
    rng : int or Generator
        The seed. By default it is fresh, and shared by all ranks.
    workers : int
        Threads in each process; −1 is this process's share of the cores.
    comm : mpi4py communicator
        Ranks to share the work. All make the same call, and all get the whole result.

    Examples
    --------
    >>> from fasthc import NormalMixture
    >>> values = simulate(NormalMixture(10**9), "hc_plus", replicates=20_000, rng=1)
    >>> round(float(np.quantile(values, 0.95)), 1)
    3.5
    """
    with ranks.together(comm):
        simulation = Simulation(model, method, replicates, start, alpha0, null)
        rows = simulation.run(Driver(rng, workers, comm))
    return rows[0] if isinstance(method, str) or callable(method) else rows
