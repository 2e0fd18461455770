"""The error of detection over sparsity and strength."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .. import boundaries
from .._checks import MAX_N, check_choice, check_count, check_level, pair_methods
from ..jobs import ranks
from ..jobs.driver import Driver
from ..jobs.store import FilePath
from ..kernels.methods import Method
from ..laws import asymptotic
from ..laws.null import has_exact_law
from ..simulation.sampler import LIKELIHOOD_RATIO, check_statistics, statistic_names
from .cells import Cells
from .cutoffs import RULES
from .exact import exact_errors
from .maps import CONTENT, ErrorMap, Floats
from .simulated import RUNGS, simulated_errors

Statistic = str | Callable[[Floats], float]


@dataclass(frozen=True, eq=False, kw_only=True)
class PhaseDiagram(ErrorMap):
    """The result of `phase_diagram`: its parameters, and maps indexed ``[method,] beta, r``.

    `error` is the mean of `type_i` and `type_ii`, and `standard_error` is its own: 0 in an exact map,
    whose `seed` is 0 too. A cell's test rejects when the statistic reaches its `critical_value`.
    """

    problem: ClassVar[str] = "detection"

    n: int
    region: str
    cutoff: str
    level: float | None = None
    sigma: float | None = None
    alternative: str | None = None
    df: float | None = None
    model: str | None = None
    type_i: Floats = dataclasses.field(repr=False)
    type_ii: Floats = dataclasses.field(repr=False)
    critical_value: Floats = dataclasses.field(repr=False)

    def boundary(self, beta: ArrayLike) -> Any:
        """Return the detection boundary of the map's model and region; NaN where none is known."""
        if self.model is None and self.region == "sparse":
            curve = boundaries.sparse(np.maximum(beta, 0.5), self.sigma or 1.0)
            return np.where(np.greater_equal(beta, 0.5), curve, np.nan)[()]
        if self.alternative in ("greater", "less") and self.sigma == 1:
            curve = boundaries.dense(np.minimum(beta, 0.5))
            return np.where(np.less_equal(beta, 0.5), curve, np.nan)[()]
        return super().boundary(beta)


def phase_diagram(
    n: int,
    method: Statistic | Sequence[Statistic] = "hc",
    *,
    region: str = "sparse",
    grid: Any = 100,
    replicates: int | None = None,
    alpha0: float | Sequence[float] = 0.5,
    cutoff: str = "level",
    level: float | None = None,
    sigma: float | None = None,
    alternative: str | None = None,
    df: float | None = None,
    model: Callable[[int, float, float], Any] | None = None,
    null: Callable[[np.random.Generator], ArrayLike] | None = None,
    rng: int | np.random.Generator | None = None,
    workers: int = -1,
    comm: Any = None,
    out: FilePath | None = None,
    overwrite: bool = False,
) -> PhaseDiagram:
    """Map the error of detecting a fraction n^−β of signals of strength r among `n` scores.

    Parameters
    ----------
    n : int
        The number of scores, up to 10¹².
    method : str, callable, or a sequence of them
        As for `simulate`. A sequence adds a leading axis to the maps. ``"likelihood_ratio"`` is the
        oracle, which rejects from 0 whatever `cutoff` is.
    region : {"sparse", "dense"}
        Sparse: ½ ≤ β ≤ 1 and μ = √(2r log n). Dense: 0 ≤ β < ½ and μ = n^−r, with r ≤ ½.
    grid : int, or a pair for β and r
        The number of cells along each axis. Each of a pair is such a number, or the values.
    replicates : int
        Monte Carlo samples for each cell. Without it the map is exact.
    alpha0 : float, or one for each method
        The fraction of the ranks that is searched.
    cutoff : {"level", "optimal", "asymptotic"}
        The critical value at `level`; the one with the least error in each cell; or the best of
        τ + δ, 0 ≤ δ ≤ 1, where τ is the published asymptotic cut-off of HC or CsCsHM.
    level : float
        The type I error for ``cutoff="level"``; 0.05 by default.
    sigma, alternative
        Of the normal mixture: the signals' standard deviation, 1 by default, and the side of the
        p-values, ``"greater"`` by default.
    df : float
        Asks for a χ² mixture, whose noncentrality is 2r log n.
    model : callable
        Your own family: ``model(n, beta, r)`` returns a mixture, or a function that draws one
        sample's p-values from a Generator.
    null : callable
        With such functions, the one that draws a sample without signal.
    rng, workers, comm
        The seed, the threads of each process, and the MPI communicator, as for `simulate`.
    out : path
        An .npz file for the result. The same call resumes a killed run, or reads a finished one.
    overwrite : bool
        Whether to replace a finished file, or one made with other parameters.

    Returns
    -------
    PhaseDiagram

    Examples
    --------
    >>> diagram = phase_diagram(10_000, grid=([0.6, 0.9], [0.1, 0.3, 0.9]))
    >>> diagram.error.round(2)
    array([[0.47, 0.14, 0.02],
           [0.5 , 0.48, 0.21]])
    """
    with ranks.together(comm):
        n = check_count("n", n, 1, MAX_N)
        statistics, names = check_statistics(method, alpha0, n), statistic_names(method)
        level = _check_cutoff(cutoff, level, statistics, names, n)
        tuned = replicates is not None and cutoff != "level"
        cell_bytes = len(statistics) * (100 + 24 * RUNGS * tuned)
        cells = Cells(
            n, region, grid, cell_bytes, model, null, sigma=sigma, alternative=alternative, df=df
        )
        if replicates is None:
            methods = _check_exact(statistics, names, null, rng)
        else:
            replicates = check_count("replicates", replicates)
        single = isinstance(method, str) or callable(method)
        fractions = [float(fraction) for _, fraction in pair_methods(method, alpha0)]
        parameters = {
            "problem": PhaseDiagram.problem,
            "n": n,
            "method": names[0] if single else names,
            "alpha0": fractions[0] if single else fractions,
            "region": region,
            "beta": cells.beta,
            "r": cells.r,
            "replicates": replicates,
            "cutoff": cutoff,
            "level": level,
            **dict.fromkeys(["sigma", "alternative", "df", "model"]) | cells.parameters,
        }
        if out is not None:
            parameters |= cells.fingerprints(statistics)
        driver = Driver(
            rng if replicates else 0,
            workers,
            comm,
            path=out,
            content=CONTENT,
            parameters=parameters,
            overwrite=overwrite,
        )
        if driver.stored is not None:
            return PhaseDiagram.from_fields(driver.stored)
        driver.check_memory(f"a map of {cells.size:,} cells", cell_bytes * cells.size)
        if replicates is None:
            found = exact_errors(driver, cells, methods, cutoff, level)
        else:
            found = simulated_errors(driver, cells, statistics, cutoff, level, replicates)
        shape = (len(statistics), len(cells.beta), len(cells.r))[single:]
        kinds = ("critical_value", "type_i", "type_ii", "standard_error")
        maps = {kind: values.reshape(shape) for kind, values in zip(kinds, found, strict=True)}
        maps["error"] = (maps["type_i"] + maps["type_ii"]) / 2
        driver.finish(maps)
        return PhaseDiagram.from_fields({**parameters, "seed": driver.seed, **maps})


def _check_cutoff(
    cutoff: Any, level: Any, statistics: list[Any], names: list[str], n: int
) -> float | None:
    """Return the level, if the rule has one."""
    if check_choice("cutoff", cutoff, RULES) == "level":
        return check_level(level)
    if level is not None:
        raise ValueError(f"level = {level!r} does not apply with cutoff = {cutoff!r}")
    if cutoff == "asymptotic":
        check_count("with an asymptotic cut-off, n", n, asymptotic.SMALLEST_N, MAX_N)
        formulas = set().union(*asymptotic.RULES.values())
        for each, name in zip(statistics, names, strict=True):
            if each != LIKELIHOOD_RATIO and getattr(each, "formula", None) not in formulas:
                raise ValueError(f"method = {name!r} has no asymptotic cut-off; HC and CsCsHM have")
    return None


def _check_exact(statistics: list[Any], names: list[str], null: Any, rng: Any) -> list[Method]:
    for each, name in zip(statistics, names, strict=True):
        if not (isinstance(each, Method) and has_exact_law(each)):
            at = f" at alpha0 = {each.alpha0}" if isinstance(each, Method) else ""
            raise ValueError(f"method = {name!r} has no exact law{at}; give replicates to simulate it")
    if null is not None:
        raise ValueError("a model that draws its own samples has no exact map; give replicates")
    if rng is not None:
        raise ValueError("a seed does not apply to an exact map; give replicates to simulate it")
    return statistics
