"""The test error of a threshold classifier over sparsity and strength."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import boundaries
from .._checks import check_choice, check_count, check_method, check_number, pair_methods
from ..detection.scores import check_scale
from ..jobs import ranks
from ..jobs.driver import Driver
from ..jobs.seeds import derive_seed
from ..jobs.store import FilePath
from ..kernels import classification as kernels
from ..kernels.scan import scratch_sizes
from ..selection.two_class import WEIGHTINGS
from .maps import CONTENT, Axis, ErrorMap, Floats, check_grid

BETA, R = Axis(0, 1, "[]"), Axis(0, 1e4, "[]", shown_to=1)
MAX_FEATURES = MAX_REPLICATES = 10**8  # Every sum then fits 63 bits.
TASK = 1 << 25  # Features times strengths that share one draw of the noise, so that Ctrl-C is heard.


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassificationDiagram(ErrorMap):
    """The mean test error in each cell, with what was selected. Every map has the shape of `error`."""

    problem = "classification"

    p: int
    theta: float
    n: int  # Training samples, half of them in each class.
    weights: str
    alternative: str
    n_selected: Floats = dataclasses.field(repr=False)
    recall: Floats = dataclasses.field(repr=False)  # The share of the informative features selected.

    def boundary(self, beta: ArrayLike) -> Any:
        """Return the r above which the error tends to 0; NaN from β = 1 − θ on."""
        return boundaries.classification(beta, self.theta)


def classification_diagram(
    p: int,
    method: str | Sequence[str] = "hc2008",
    *,
    theta: float = 0.4,
    alpha0: float | Sequence[float] = 0.1,
    weights: str = "soft",
    alternative: str = "two-sided",
    grid: Any = 100,
    replicates: int = 100,
    rng: Any = None,
    workers: int = -1,
    comm: Any = None,
    out: FilePath | None = None,
    overwrite: bool = False,
) -> ClassificationDiagram:
    """Map the test error of a threshold classifier over sparsity β and strength r.

    It trains on n ≈ p^θ samples from N(±μ, I). Each of the `p` features is informative with chance
    p^−β, and then has μ = √(2r log p / n). All cells and methods see the same noise, so a cell's
    result does not depend on the rest of the grid, and differences between cells are precise.

    Parameters
    ----------
    method, alpha0
        As for `select`. A sequence of either adds a leading axis, so one call sweeps α0.
    weights, alternative
        As for `HCClassifier`. The informative features' means are positive, so there is no ``"less"``.
    grid : int, or a pair for β and r
        The number of cells between 0 and 1, or the values themselves: ``([0.5], 50)`` sweeps r.
    replicates : int
        Training sets in each cell. The test error of each is exact.
    rng, workers, comm, out, overwrite
        As for `phase_diagram`.

    References
    ----------
    Donoho and Jin (2008), PNAS 105, 14790–14795.

    Examples
    --------
    >>> diagram = classification_diagram(1000, grid=([0.3, 0.9], [0.6]), replicates=1000, rng=0)
    >>> diagram.error.round(1)
    array([[0. ],
           [0.4]])
    """
    with ranks.together(comm):
        p, theta = check_count("p", p, 2, MAX_FEATURES), check_number("theta", theta, 0, 1, "[)")
        replicates = check_count("replicates", replicates, 1, MAX_REPLICATES)
        single = isinstance(method, str) and not np.ndim(alpha0)
        pairs = pair_methods(
            [method] * max(np.size(alpha0), 1) if isinstance(method, str) else method, alpha0
        )
        methods = [check_method(*pair) for pair in pairs]
        weighting = WEIGHTINGS[check_choice("weights", weights, WEIGHTINGS)]
        scale = check_scale("z", check_choice("alternative", alternative, ("two-sided", "greater")))
        beta, r = check_grid(grid, BETA, R, 120 * len(methods))
        n = 2 * max(1, round(p**theta / 2))
        parameters: dict[str, Any] = {
            "method": method if single else tuple(str(name) for name, _ in pairs),
            "alpha0": methods[0].alpha0 if single else tuple(each.alpha0 for each in methods),
            **{"p": p, "theta": theta, "n": n, "weights": weights, "alternative": alternative},
            **{"beta": beta, "r": r, "replicates": replicates},
        }
        stamp = {"problem": ClassificationDiagram.problem, **parameters}
        driver = Driver(
            rng, workers, comm, path=out, content=CONTENT, parameters=stamp, overwrite=overwrite
        )
        if driver.stored is not None:
            return ClassificationDiagram.from_fields(driver.stored)
        driver.check_memory(f"p = {p:,} on {driver.threads} threads", 24.0 * p * driver.threads)
        studies = [
            kernels.Study(p, n, p**-b, m, scale, weighting) for m in methods for b in beta.tolist()
        ]
        sums = _sum_outcomes(driver, studies, np.sqrt(2 * r * math.log(p)), replicates)
        means = sums.reshape(*np.shape(parameters["method"]), len(beta), len(r), -1) / replicates
        result = ClassificationDiagram(seed=driver.seed, **parameters, **_maps(means, replicates))
        driver.finish(result.fields())
        return result


def _sum_outcomes(
    driver: Driver, studies: list[kernels.Study], strengths: Floats, replicates: int
) -> NDArray[np.int64]:
    """Return the kernel's sums for each study and strength."""
    p = studies[0].features
    parts = min(len(strengths), math.ceil(p * len(strengths) / TASK))
    blocks = np.array_split(strengths, parts)
    shape = (len(blocks[0]), kernels.COLUMNS)
    keys = [np.uint64(derive_seed(driver.seed, stream)) for stream in range(2)]
    floats, ints = scratch_sizes(p)

    def work(row: int, start: int, stop: int) -> NDArray[np.int64]:
        scratch = np.empty(p), np.empty(p), np.empty(floats + p), np.empty(ints, np.int32)
        sums = np.zeros(shape, np.int64)
        kernels.add_replicates(
            studies[row // parts], blocks[row % parts], keys[0], keys[1], start, stop, *scratch, sums
        )
        return sums

    sums = driver.counts("cells", work, (len(studies) * parts, *shape), replicates)
    return np.concatenate([sums[i::parts, : len(block)] for i, block in enumerate(blocks)], axis=1)


def _maps(means: Floats, replicates: int) -> dict[str, Any]:
    error = means[..., kernels.ERROR] * kernels.UNIT
    variance = np.maximum(means[..., kernels.SQUARED_ERROR] * kernels.UNIT - error**2, 0)
    signals = means[..., kernels.SIGNALS]
    return {
        "error": error,
        "standard_error": np.sqrt(variance / (replicates - 1 or math.nan)),
        "n_selected": means[..., kernels.SELECTED].copy(),
        "recall": means[..., kernels.FOUND] / np.where(signals > 0, signals, np.nan),
    }
