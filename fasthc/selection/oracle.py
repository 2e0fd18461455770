"""Local false discovery rates under a known model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels.tails import CHI2, LOGP, NEGLOG10P, P, Z
from .family import Family


def oracle_local_fdr(family: Family, model: Any) -> NDArray[np.float64]:
    """Return (1 − ε)·f0/f at each of the model's scores, or of their p-values."""
    from ..kernels.oracle_rates import fill_oracle_rates
    from ..simulation.models import ChiSquareMixture, NormalMixture

    if not isinstance(model, NormalMixture | ChiSquareMixture):
        raise TypeError(f"model = {model!r} is not a NormalMixture or a ChiSquareMixture")
    own, name = (Z, "z") if isinstance(model, NormalMixture) else (CHI2, "chi2")
    if family.scale.kind not in (own, P, LOGP, NEGLOG10P):
        raise ValueError(
            f"a {type(model).__name__} describes scores of kind {name!r}, or their p-values"
        )
    mixture = model.record._replace(epsilon=model.epsilon)
    if family.scale.kind == Z and isinstance(model, NormalMixture):
        mixture = mixture._replace(shift=model.mu)  # The sign is evidence too, whatever the sides.
    if family.scale.kind == CHI2 and family.scale.df != mixture.spread:
        raise ValueError(f"df = {family.scale.df:g} differs from the model's, {mixture.spread:g}")
    rates = family.scores.astype(np.float64) if family.scale.kind == own else family.keys()
    fill_oracle_rates(rates, family.scale, mixture)
    return rates
