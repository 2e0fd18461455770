"""Local false discovery rates under a known model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..detection.plans import remembered
from ..detection.scores import FLOATING
from ..kernels.compiler import unchecked
from ..kernels.mixtures import CHI_SQUARE, FOLDED_NORMAL, UPPER_NORMAL, Mixture
from ..kernels.oracle_rates import fill_normal_scores, fill_oracle_rates
from ..kernels.tails import CHI2, LOGP, NEGLOG10P, P, Scale, Z
from .family import Family
lazy from ..simulation.models import ChiSquareMixture, NormalMixture


def oracle_local_fdr(family: Family, model: Any) -> NDArray[np.float64]:
    """Return (1 − ε)·f0/f at each of the model's scores, or of their p-values."""
    mixture = _check_model(model, family.scale)
    scores, rates = family.scores, np.empty(len(family.scores))
    if mixture.family != CHI_SQUARE and family.scale.kind != Z:
        log_p, scores = family.pvalues(log=True), rates
        unchecked(fill_normal_scores, "float64")(log_p, mixture.family == FOLDED_NORMAL, scores)
        rates = log_p  # Its room is free again.
    unchecked(fill_oracle_rates, FLOATING[scores.dtype])(scores, family.scale, mixture, rates)
    return rates


@remembered
def _check_model(model: Any, scale: Scale) -> Mixture:
    """Return the law of scores on this scale, if the model describes them."""
    if not isinstance(model, NormalMixture | ChiSquareMixture):
        raise TypeError(f"model = {model!r} is not a NormalMixture or a ChiSquareMixture")
    own, name = (Z, "z") if isinstance(model, NormalMixture) else (CHI2, "chi2")
    if scale.kind not in (own, P, LOGP, NEGLOG10P):
        raise ValueError(
            f"a {type(model).__name__} describes scores of kind {name!r}, or their p-values"
        )
    mixture = model.record._replace(epsilon=model.epsilon)
    if scale.kind == CHI2 and scale.df != mixture.spread:
        raise ValueError(f"df = {scale.df:g} differs from the model's, {mixture.spread:g}")
    if scale.kind == Z and isinstance(model, NormalMixture):  # The sign is evidence, whatever the sides.
        return mixture._replace(family=UPPER_NORMAL, shift=model.mu)
    return mixture
