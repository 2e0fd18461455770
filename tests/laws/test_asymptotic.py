"""The asymptotic cut-offs, and the sizes that they truly have."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fasthc import asymptotic_cutoff, null_distribution


@pytest.mark.parametrize(
    ("rule", "sizes"), [("iterated_logarithm", [0.457, 0.353, 0.219]), ("gumbel", [0.162, 0.066, 0.017])]
)
def test_true_sizes(rule, sizes):
    methods = "hc", "hc_plus", "hc2008"
    found = [null_distribution(10**4, name).sf(asymptotic_cutoff(10**4, name, rule)) for name in methods]
    assert_allclose(found, sizes, atol=6e-4)


def test_formulas():
    loglog = np.log(np.log(500))
    assert_allclose(asymptotic_cutoff(500, "hc", "iterated_logarithm", delta=0.5), np.sqrt(3 * loglog))
    centre = 2 * loglog + np.log(loglog) / 2 - np.log(4 * np.pi) / 2
    x = np.sqrt(2 * loglog) * asymptotic_cutoff(500, "hc", "gumbel", level=0.01) - centre
    assert_allclose(np.exp(-np.exp(-x)), 0.99)


@pytest.mark.parametrize(
    ("method", "alpha0", "expected"),
    [("cscshm1", 1, 4.13), ("cscshm1", 0.1, 2.49), ("cscshm2", 0.1, 2.35)],
)
def test_bridge_has_the_simulated_points(method, alpha0, expected):
    assert_allclose(
        asymptotic_cutoff(100, method, "brownian_bridge", alpha0=alpha0), expected, rtol=0.01
    )


@pytest.mark.parametrize("level", [0.05, 1e-4])
def test_bridge_is_the_limit_of_the_exact_law(level):
    """The smallest p-values lose their hold on cscshm2_plus quickly enough to show the limit."""
    cutoff = asymptotic_cutoff(10**12, "cscshm2_plus", "brownian_bridge", level=level)
    assert_allclose(cutoff, null_distribution(10**12, "cscshm2_plus").isf(level), rtol=2e-3)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((2, "hc", "gumbel"), {}, "n = 2 is outside"),
        ((10, "hc", "normal"), {}, "rule = 'normal' is not one of"),
        ((10, "hc", "brownian_bridge"), {}, "use 'iterated_logarithm' or 'gumbel'"),
        ((10, "ks", "gumbel"), {}, "only its exact law"),
        ((10, "hc", "gumbel"), {"delta": 0.1}, "delta = 0.1 does not apply"),
        ((10, "hc", "gumbel"), {"level": 1}, "level = 1 is outside"),
        ((10, "hc", "iterated_logarithm"), {"level": 0.1}, "level = 0.1 does not apply"),
        ((10, "hc", "iterated_logarithm"), {"delta": -1}, "delta = -1 is outside"),
    ],
)
def test_errors(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        asymptotic_cutoff(*arguments, **options)
