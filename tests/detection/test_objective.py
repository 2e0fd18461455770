from fractions import Fraction
from math import comb, log, log1p

import awkward
import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fasthc import objective


@pytest.mark.parametrize("method", naive.METHODS)
@pytest.mark.parametrize(("n", "alpha0"), [(2, 0.5), (1200, 0.5), (1202, 0.5), (600, 1.0), (1500, 0.4)])
def test_every_route_gives_the_curve(method, n, alpha0):
    z = np.random.default_rng(n).standard_normal(n) * 1.2
    p = naive.pvalues(z, "z")
    for x, options in [(p, {"alpha0": alpha0}), (z, {"alpha0": alpha0, "kind": "z"})]:
        curve = objective(x, method, **options)
        assert_allclose(curve, naive.objective(p, method, alpha0), rtol=1e-9, atol=1e-11)
        assert_array_equal(objective(x[np.argsort(p)], method, presorted=True, **options), curve)
        assert_array_equal(
            objective(np.stack([x, x[::-1]], 1), [method], axis=0, **options)[0].T[1], curve
        )


def test_layouts_and_the_input_is_left_alone():
    p = np.random.default_rng(0).random(700)
    curve = objective(p.copy())
    for name, same in awkward.layouts(p).items():
        assert_array_equal(objective(same), curve, name)
        assert_array_equal(same, p, name)
    single = p.astype(np.float32)
    assert_array_equal(objective(single), objective(single.astype(float)), strict=True)


def test_many_rows_on_threads_and_an_alpha0_each():
    p = np.random.default_rng(0).random((300, 600))
    found = objective(p, ["hc", "ks"], alpha0=[0.5, 0.1], workers=2)
    assert_array_equal(found[0], [objective(row) for row in p])
    assert_array_equal(found[1, :, :60], objective(p, "ks", alpha0=0.1))
    assert np.isnan(found[1, :, 60:]).all()


@pytest.mark.parametrize("name", ["strong", "large", "conservative"])
def test_cscshm2_is_not_replaced_by_its_ceiling(name):
    p = awkward.samples(300)[name] ** 2
    for same in (p, p / 8, np.sqrt(p)):
        assert_allclose(objective(same, "cscshm2", alpha0=1), naive.objective(same, "cscshm2", 1), 1e-9)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(7,), (90, 7), (3, 700), (2, 5, 9), (9000, 17)])
def test_every_axis_and_batch_gives_the_curves_of_each_sample_alone(shape, dtype):
    x = np.random.default_rng(0).random(shape).astype(dtype)
    x.flat[3] = 0.0
    for axis in range(-len(shape), len(shape)):
        alone = np.apply_along_axis(objective, axis, x.astype(float), "cscshm2_plus")
        assert_array_equal(objective(x, "cscshm2_plus", axis=axis), alone, strict=True)
        both = objective(x, ["ks", "cscshm2_plus"], alpha0=[0.2, 0.5], axis=axis, workers=2)
        assert_array_equal(both[1], alone)


def test_a_bad_value_in_a_late_batch_is_named():
    x = np.random.default_rng(0).random((9000, 17))
    x[8990, 3] = 1.5
    with pytest.raises(ValueError, match=r"x\[8990, 3\] = 1.5"):
        objective(x)


@pytest.mark.parametrize("n", [2, 10, 64, 65])
@pytest.mark.parametrize("p", [1e-30, 0.9e-4, 1.1e-4, 0.03, 0.5, 0.9, 1 - 2e-4, 1 - 1e-9])
def test_exact_berk_jones_of_few_values_against_fractions(n, p):
    x = Fraction(p)
    tails = [
        sum(comb(n, j) * x**j * (1 - x) ** (n - j) for j in range(i, n + 1)) for i in range(1, n + 1)
    ]
    expected = [-log1p(t - 1) if t > 0.5 else log(t.denominator) - log(t.numerator) for t in tails]
    found = objective(np.full(n, p), "exact_berk_jones", alpha0=1)
    assert_allclose(found, expected, rtol=1e-11, atol=1e-300)


def test_an_axis_may_be_any_kind_of_integer():
    assert objective(np.full((4, 6), 0.3), axis=np.uint8(0)).shape == (2, 6)


def test_berk_jones_keeps_its_digits_at_the_last_rank():
    found = objective(np.full(1000, 1 - 1e-15), "berk_jones", alpha0=1)[-1]
    assert found == pytest.approx(-1000 * log(1 - 1e-15), rel=1e-12, abs=0)


@pytest.mark.parametrize("n", [100, 3000])
@pytest.mark.parametrize("presorted", [False, True])
def test_n_tests_may_be_fewer_than_the_places_but_not_than_the_values(n, presorted):
    p = np.sort(np.random.default_rng(0).random(n))
    p[3::7] = np.nan
    present, options = p[~np.isnan(p)], {"nan_policy": "omit", "presorted": presorted}
    assert_array_equal(objective(p, n_tests=n - 5, **options), objective(present, n_tests=n - 5))
    with pytest.raises(ValueError, match=f"fewer than the {len(present)} values"):
        objective(p, n_tests=len(present) - 1, **options)


@pytest.mark.parametrize("shape", [1, (40, 1)])
@pytest.mark.parametrize("presorted", [False, True])
def test_a_curve_with_no_rank_is_refused(shape, presorted):
    with pytest.raises(ValueError, match="need at least 2 values"):
        objective(np.full(shape, 0.3), "hc2008", presorted=presorted)
