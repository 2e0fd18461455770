"""The exact power of a test: its boundary, mapped through the law of the p-values."""

from collections.abc import Callable, Sequence
from functools import partial
from math import exp, isnan
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._checks import MAX_N, check_count, check_level
from ..kernels.boundary import cut_of, open_mesh, trace
from ..kernels.crossing import log_crossing
from ..kernels.methods import Method
from ..kernels.packed import pack_statistic, unpack_p
from ..kernels.panels import BOUND, CERTAIN, FRESH, FULL, KINKED, STATE, refine
from ..kernels.power import log_power
from ..kernels.quadrature import NODES
from ..simulation.models import KernelMixture, MixtureModel
from .folds import folded_sf, is_folded
from .interpolation import Values
from .null import check_exact, critical_value
from .workspace import workspace

Cdf = Callable[[Values], ArrayLike]

MOST_PANELS = 4096  # The time grows with their square, and is then a second or two.


def _checked_cdf(cdf: Cdf, packed: Values) -> Values:
    """Evaluate a caller's cdf at packed p-values in rising order."""
    p = np.array([unpack_p(value) for value in packed.ravel().tolist()])
    values = np.asarray(cdf(p.copy()), dtype=np.float64)
    if values.shape != p.shape:
        raise ValueError(
            f"the cdf must return one value for each of {p.size} p-values, not {values.shape}"
        )
    for i in np.flatnonzero(~((values >= -1e-12) & (values <= 1 + 1e-12)))[:1]:
        raise ValueError(f"cdf({p[i]:g}) = {values[i]:g} is not a probability")
    for i in np.flatnonzero((np.diff(values) < -1e-9) & (np.diff(p) > 0))[:1]:
        raise ValueError(
            f"the cdf falls from {values[i]:g} at {p[i]:g} to {values[i + 1]:g} at {p[i + 1]:g}"
        )
    return values.clip(0.0, 1.0).reshape(packed.shape)


class Boundary:
    """The boundary of one test, traced once to serve many alternatives. For one thread at a time."""

    def __init__(self, method: Method, n: int, packed: float) -> None:
        self.test = method, n, packed
        self.folded = is_folded(*self.test)
        self.mesh, self.scratch = workspace()
        self.count = open_mesh(*self.test, self.mesh)
        self.base = self.mesh[: max(self.count, 0)].copy()

    def power(self, model: MixtureModel | Cdf) -> float:
        """Return the chance that the statistic reaches the cut-off."""
        cdf = model.cdf if isinstance(model, MixtureModel) else model
        if self.folded:
            return folded_sf(*self.test, partial(_checked_cdf, cdf))
        if self.count <= 0:
            return float(self.count == CERTAIN)
        if isinstance(model, KernelMixture):
            log_chance = log_power(model.record, *self.test, self.base, self.mesh, self.scratch)
            if not isnan(log_chance):
                return exp(log_chance)
        return self._through(cdf)

    def _through(self, cdf: Cdf) -> float:
        """Do what `log_power` does for a cdf that only Python can call, and that may have kinks."""
        method, n, _ = self.test
        cut = float(_checked_cdf(cdf, np.array([cut_of(method, n)]))[0]) if method.plus else 0.0
        (mesh, scratch), count = workspace(MOST_PANELS), self.count
        mesh[:count] = self.base
        while True:
            fresh = np.flatnonzero(mesh[:count, STATE] == FRESH), slice(BOUND, BOUND + NODES)
            mesh[fresh] = _checked_cdf(cdf, mesh[fresh])
            refined = refine(mesh, count, float(n), cut, KINKED)
            if refined == count:
                return exp(log_crossing(mesh[:count], float(n), scratch))
            if refined == CERTAIN:
                return 1.0
            if refined == FULL:
                raise ValueError(
                    f"the cdf has too many steps or kinks for the exact law at n = {n:,}; use simulate"
                )
            count = refined
            trace(*self.test, mesh[:count])


def powers(models: Sequence[MixtureModel], method: Method, cutoffs: ArrayLike) -> Values:
    """Return P(T ≥ cut-off) under each model, for one cut-off or one each."""
    out, boundary = np.empty(len(models)), None
    for i, (model, cutoff) in enumerate(
        zip(models, np.broadcast_to(cutoffs, out.shape).tolist(), strict=True)
    ):
        test = method, model.n, pack_statistic(float(cutoff))
        if boundary is None or boundary.test != test:
            boundary = Boundary(*test)
        out[i] = boundary.power(model)
    return out


def boundary_at_level(n: int, method: Any, level: Any, alpha0: Any) -> Boundary:
    """Check a test's options, and trace its boundary."""
    record = check_exact(method, alpha0, n)
    return Boundary(record, n, critical_value(record, n, check_level(level)))


def power(
    model: MixtureModel | Cdf,
    method: str = "hc",
    *,
    level: float = 0.05,
    alpha0: float = 0.5,
    n: int | None = None,
) -> float:
    """Return the exact chance that the test rejects at `level`.

    Parameters
    ----------
    model : mixture or function
        A model such as `NormalMixture`, or the cdf of any independent p-values with one law, as a
        function of an array.
    method, alpha0
        As for `statistic`.
    level : float
        The test rejects when the statistic is at least ``null_distribution(...).isf(level)``.
    n : int
        The number of tests, if `model` is a function.

    Examples
    --------
    >>> from fasthc import NormalMixture
    >>> round(power(NormalMixture(100, epsilon=0.05, mu=2.0, alternative="greater")), 4)
    0.4934
    >>> round(power(lambda p: p**0.9, "berk_jones", n=1_000), 4)
    0.8666
    """
    if isinstance(model, MixtureModel):
        if n is not None:
            raise ValueError(f"n = {n} does not apply to a model, which has its own")
        n = model.n
    elif not callable(model) or isinstance(model, type):
        raise TypeError(f"model = {model!r} is neither a mixture nor a function that is a cdf")
    elif n is None:
        raise TypeError("a cdf needs n, the number of tests")
    return boundary_at_level(check_count("n", n, 1, MAX_N), method, level, alpha0).power(model)
