"""Local false discovery rates under a known model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels.elementary import LOG_2
from ..kernels.tails import CHI2, Z
from .family import Family

FAR = 1e100  # Infinite scores are brought in to here, where their squares are finite.


def oracle_local_fdr(family: Family, model: Any) -> NDArray[np.float64]:
    """Return (1 − ε)·f0/f at each score."""
    from scipy import special

    from ..simulation.models import ChiSquareMixture, NormalMixture

    if isinstance(model, NormalMixture):
        log_ratio = _normal_log_ratio(family, model)
    elif isinstance(model, ChiSquareMixture):
        log_ratio = _chi2_log_ratio(family, model)
    else:
        raise TypeError(f"model = {model!r} is not a NormalMixture or a ChiSquareMixture")
    return special.expit(-special.logit(model.epsilon) - log_ratio)


def _normal_log_ratio(family: Family, model: Any) -> NDArray[np.float64]:
    from scipy.special import ndtri_exp

    def at(z: NDArray[Any]) -> NDArray[np.float64]:
        z = np.clip(z.astype(np.float64), -FAR, FAR)
        curvature, slope = 1 - model.sigma**-2, model.mu / model.sigma**2
        return z * (0.5 * curvature * z + slope) - 0.5 * slope * model.mu - np.log(model.sigma)

    if family.scale.kind == Z:  # The sign is evidence too, which a two-sided p-value has lost.
        return at(family.scores)
    log_p = family.pvalues(log=True)
    if model.alternative == "two-sided":
        z = ndtri_exp(log_p - LOG_2)
        return np.logaddexp(at(z), at(-z)) - LOG_2
    return at(ndtri_exp(log_p) if model.alternative == "less" else -ndtri_exp(log_p))


def _chi2_log_ratio(family: Family, model: Any) -> NDArray[np.float64]:
    from scipy import special

    if family.scale.kind == CHI2 and family.scale.df != model.df:
        raise ValueError(f"df = {family.scale.df:g} differs from the model's, {model.df:g}")
    x = family.scores if family.scale.kind == CHI2 else special.chdtri(model.df, family.pvalues())
    # The ratio is exp(−λ/2)·0F1(df/2; λx/4). Where that overflows, its Bessel form does not.
    a, root = model.df / 2, np.sqrt(model.noncentrality * np.minimum(x.astype(np.float64), FAR))
    root = np.minimum(root, 1e9)  # The end of SciPy's range, where the local fdr has long been 0.
    log_series = np.log(special.hyp0f1(a, np.minimum(root, 600 + a**0.5 * 25) ** 2 / 4))
    far = root > 600 + a**0.5 * 25
    log_series[far] = (
        np.log(special.ive(a - 1, root[far]))
        + root[far]
        + special.gammaln(a)
        - (a - 1) * np.log(root[far] / 2)
    )
    return log_series - model.noncentrality / 2
