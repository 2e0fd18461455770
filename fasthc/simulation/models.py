"""Rare and weak models: n independent scores, each a signal with probability ε."""

from dataclasses import KW_ONLY, dataclass, replace
from math import log, sqrt
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import MAX_N, check_choice, check_count, check_number, check_numbers
from ..detection.scores import ALTERNATIVES
from ..kernels.mixtures import CHI_SQUARE, FOLDED_NORMAL, UPPER_NORMAL, Mixture, fill_cdf

LARGEST = 1e9  # Of a mean or a standard deviation.
TRUSTED_TAIL = 1e-4  # Up to here, an inverse that goes through 1 − tail loses little.
LARGEST_CHI2 = 1e7  # Of df and the noncentrality: the cost of a tail grows with their square roots.


@dataclass(frozen=True)
class MixtureModel:
    """What all mixtures share: a size, and the law of their p-values."""

    n: int

    @property
    def null(self) -> Self:
        """The same model without signals."""
        return replace(self, epsilon=0.0)  # type: ignore[call-arg]

    def cdf(self, p: ArrayLike) -> Any:
        """Return the chance that one of the model's p-values is at most `p`, elementwise."""
        values = check_numbers("p", p, 0, 1)
        return self._cdf(values.ravel()).reshape(values.shape)[()]

    def _cdf(self, p: NDArray[np.float64]) -> NDArray[np.float64]:
        raise NotImplementedError

    def _store(self, **checked: Any) -> None:
        vars(self).update(checked, n=check_count("n", self.n, 1, MAX_N))


class KernelMixture(MixtureModel):
    """A mixture whose law the kernels know, so that no sample of it need be drawn."""

    @property
    def record(self) -> Mixture:
        """The model as the kernels take it."""
        raise NotImplementedError

    def _cdf(self, p: NDArray[np.float64]) -> NDArray[np.float64]:
        out = np.empty_like(p)
        fill_cdf(self.record, p, out)
        return out


@dataclass(frozen=True)
class NormalMixture(KernelMixture):
    """`n` z-scores from (1 − ε)·N(0, 1) + ε·N(μ, σ²).

    `alternative` says how they become p-values: "two-sided", "greater" or "less".

    >>> model = NormalMixture(10_000, epsilon=0.01, mu=3.0)
    >>> round(float(model.cdf(0.001)), 5)
    0.00485
    """

    epsilon: float = 0.0
    mu: float = 0.0
    sigma: float = 1.0
    _: KW_ONLY
    alternative: str = "two-sided"

    def __post_init__(self) -> None:
        check_choice("alternative", self.alternative, ALTERNATIVES)
        self._store(
            epsilon=check_number("epsilon", self.epsilon, 0, 1),
            mu=check_number("mu", self.mu, -LARGEST, LARGEST),
            sigma=check_number("sigma", self.sigma, 1 / LARGEST, LARGEST),
        )

    @classmethod
    def from_phase(
        cls, n: int, beta: float, r: float, sigma: float = 1.0, *, alternative: str = "greater"
    ) -> Self:
        """Return the model at (β, r), with ε = n^−β.

        In the sparse region, β ≥ ½, μ = √(2r log n); in the dense one μ = n^−r. With
        ``alternative="less"`` the signals lie on that side: μ is negative.

        >>> NormalMixture.from_phase(10_000, 0.25, 0.25)
        NormalMixture(n=10000, epsilon=0.1, mu=0.1, sigma=1.0, alternative='greater')
        """
        n, beta, r = _check_phase(n, beta, r)
        mu = sqrt(2 * r * log(n)) if beta >= 0.5 else n**-r
        return cls(n, n**-beta, -mu if alternative == "less" else mu, sigma, alternative=alternative)

    @property
    def record(self) -> Mixture:
        """The model as the kernels take it."""
        family = FOLDED_NORMAL if self.alternative == "two-sided" else UPPER_NORMAL
        shift = {"two-sided": abs(self.mu), "greater": self.mu, "less": -self.mu}[self.alternative]
        return Mixture(
            family, self.epsilon if (self.mu, self.sigma) != (0, 1) else 0.0, shift, self.sigma
        )


@dataclass(frozen=True)
class ChiSquareMixture(KernelMixture):
    """`n` scores from (1 − ε)·χ²(df) + ε·χ²(df, noncentrality), with upper-tail p-values.

    >>> model = ChiSquareMixture(1_000, df=5, epsilon=0.02, noncentrality=12.0)
    >>> round(float(model.cdf(0.05)), 4)
    0.0644
    """

    df: float
    epsilon: float = 0.0
    noncentrality: float = 0.0

    def __post_init__(self) -> None:
        self._store(
            df=check_number("df", self.df, 0.1, LARGEST_CHI2),
            epsilon=check_number("epsilon", self.epsilon, 0, 1),
            noncentrality=check_number("noncentrality", self.noncentrality, 0, LARGEST_CHI2),
        )

    @classmethod
    def from_phase(cls, n: int, beta: float, r: float, df: float) -> Self:
        """Return the model at (β, r): ε = n^−β and noncentrality 2r log n, in both regions."""
        n, beta, r = _check_phase(n, beta, r)
        return cls(n, df, n**-beta, 2 * r * log(n))

    @property
    def record(self) -> Mixture:
        """The model as the kernels take it."""
        return Mixture(
            CHI_SQUARE, self.epsilon if self.noncentrality else 0.0, self.noncentrality, self.df
        )


@dataclass(frozen=True)
class DistributionMixture(MixtureModel):
    """`n` scores from (1 − ε)·`noise` + ε·`signal`, two frozen continuous distributions of SciPy's.

    The p-values are tails of `noise`: "greater" the upper, "less" the lower, and "two-sided" twice
    the smaller. Those under 10⁻³⁰⁰ count as 0; if SciPy cannot invert `noise` that far, they stop
    at 10⁻²⁰⁰.

    >>> from scipy import stats
    >>> model = DistributionMixture(10_000, stats.laplace(), stats.laplace(4.0), epsilon=0.01)
    >>> round(float(model.cdf(0.001)), 5)
    0.00126
    """

    noise: Any
    signal: Any
    epsilon: float = 0.0
    _: KW_ONLY
    alternative: str = "two-sided"

    def __post_init__(self) -> None:
        check_choice("alternative", self.alternative, ALTERNATIVES)
        for name, law in ("noise", self.noise), ("signal", self.signal):
            complete = all(hasattr(law, needed) for needed in ("pdf", "cdf", "sf", "ppf", "isf"))
            if not complete or getattr(law, "shapes", None):  # Such as the df that a bare t lacks.
                raise TypeError(
                    f"{name} = {law!r} is not a frozen continuous distribution such as "
                    "scipy.stats.t(5); simulate also takes a function that draws any sample"
                )
            if np.ndim(median := law.ppf(0.5)) or not np.isfinite(median):
                raise ValueError(f"{name} has the median {median}; check its parameters")
        self._store(epsilon=check_number("epsilon", self.epsilon, 0, 1))

    def _cdf(self, p: NDArray[np.float64]) -> NDArray[np.float64]:
        tail, signals = p / 2 if self.alternative == "two-sided" else p, np.zeros_like(p)
        with np.errstate(all="ignore"):
            if self.alternative != "less":
                signals += self.signal.sf(_scores_at(self.noise, tail, 1))
            if self.alternative != "greater":
                signals += self.signal.cdf(_scores_at(self.noise, tail, -1))
        if np.isnan(signals).any():
            raise ValueError(f"noise and signal give NaN at the p-value {p[np.isnan(signals)][0]:g}")
        return np.where(p < 1, np.minimum((1 - self.epsilon) * p + self.epsilon * signals, 1), 1.0)


def _scores_at(law: Any, tails: NDArray[np.float64], side: int) -> NDArray[np.float64]:
    """Return the scores that have these upper tails, or with `side` = −1 lower ones.

    Far out, many of SciPy's inverses fail where the tail itself is still right, as F's does from
    10⁻⁸ on. Those scores are found by Newton's method on the logarithm of the tail.
    """
    tail_at, inverse = (law.sf, law.isf) if side > 0 else (law.cdf, law.ppf)
    found = inverse(np.append(tails, TRUSTED_TAIL))
    scores, far = found[:-1], np.flatnonzero((tails > 0) & (tails < TRUSTED_TAIL))
    if not far.size:
        return scores
    inner, outer = tail_at(scores[far] + np.outer([-side, side], 1e-12 * abs(scores[far]))) / tails[far]
    wrong = far[~((inner >= 1 - 1e-12) & (outer <= 1 + 1e-12))]
    scores[wrong], wrong = side * np.inf, wrong[tails[wrong] > 1e-200]  # Densities underflow too.
    scores[wrong], step = found[-1], np.zeros(wrong.size)
    for _ in range(100):
        if not wrong.size:
            break
        trial = scores[wrong] + step
        tail = tail_at(trial)
        newton = side * np.log(tail / tails[wrong]) * tail / law.pdf(trial)
        usable = np.isfinite(newton)  # Otherwise the step overshot, to where the tail underflows.
        scores[wrong[usable]], step = trial[usable], np.where(usable, newton, step / 2)
        moving = abs(step) > 1e-10 * abs(trial)
        scores[wrong[usable & ~moving]] += step[usable & ~moving]
        wrong, step = wrong[moving], step[moving]
    return scores


def _check_phase(n: Any, beta: Any, r: Any) -> tuple[int, float, float]:
    return check_count("n", n, 1, MAX_N), check_number("beta", beta, 0, 1), check_number("r", r, 0, 1e4)
