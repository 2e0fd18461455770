import numpy as np
import pytest
from scipy import optimize, special, stats

import fasthc
from fasthc import ChiSquareMixture, DistributionMixture, NormalMixture, boundaries, phase_diagram
from fasthc.phase.exact import _least

SMALL = ([0.55, 0.8], [0.1, 0.4, 0.9])
METHODS = ["hc", "hc_plus", "cscshm1", "berk_jones"]


def agree(simulated, exact, slack=0.0):
    return (np.abs(simulated.error - exact) < 4.5 * simulated.standard_error + slack).all()


@pytest.mark.parametrize(
    ("options", "model"),
    [
        ({}, NormalMixture.from_phase),
        ({"sigma": 1.5}, lambda *cell: NormalMixture.from_phase(*cell, 1.5)),
        ({"alternative": "two-sided"}, lambda *c: NormalMixture.from_phase(*c, alternative="two-sided")),
        ({"df": 5}, lambda *cell: ChiSquareMixture.from_phase(*cell, df=5)),
        ({"region": "dense"}, NormalMixture.from_phase),
    ],
)
def test_each_cell_holds_its_models_power(options, model):
    diagram = phase_diagram(500, ["hc", "ks"], grid=(2, 3), alpha0=[0.5, 0.1], level=0.01, **options)
    for (m, i, j), missed in np.ndenumerate(diagram.type_ii):
        cell = model(500, diagram.beta[i], diagram.r[j])
        power = fasthc.power(cell, diagram.method[m], alpha0=diagram.alpha0[m], level=0.01)
        assert missed == pytest.approx(1 - power, abs=1e-6)
    assert diagram.type_i == pytest.approx(0.01, rel=1e-5)
    assert np.array_equal(diagram.error, (diagram.type_i + diagram.type_ii) / 2)
    assert not diagram.standard_error.any()


def test_a_map_agrees_with_samples_drawn_directly():
    rng, n = np.random.default_rng(0), 200
    diagram = phase_diagram(n, grid=([0.6], [0.4]))
    z = rng.standard_normal((5000, n)) + np.sqrt(0.8 * np.log(n)) * (rng.random((5000, n)) < n**-0.6)
    missed = fasthc.statistic(special.ndtr(-z)) < diagram.critical_value.item()
    assert missed.mean() == pytest.approx(diagram.type_ii.item(), abs=0.025)


@pytest.mark.parametrize(
    ("n", "options"),
    [
        (10**4, {}),
        (10**4, {"region": "dense"}),
        (10**12, {}),
        (300, {"df": 3, "alpha0": 0.1}),
        (300, {"sigma": 0.6}),
        (5, {}),
    ],
)
def test_exact_and_simulated_maps_agree(n, options):
    exact = phase_diagram(n, METHODS, grid=4, **options)
    simulated = phase_diagram(n, METHODS, grid=4, replicates=2000, rng=0, **options)
    assert agree(simulated, exact.error)
    assert np.array_equal(simulated.critical_value, exact.critical_value)


@pytest.mark.parametrize("method", ["hc", "likelihood_ratio"])
def test_standard_errors_have_the_right_size(method):
    grid = ([0.6] * 20, [0.2] * 20)
    diagram = phase_diagram(50, method, grid=grid, replicates=200, rng=0)
    assert diagram.error.std() == pytest.approx(diagram.standard_error.mean(), rel=0.12)


@pytest.mark.parametrize("method", METHODS)
def test_the_optimal_cutoff_has_the_least_error(method):
    diagram, law = phase_diagram(300, method, grid=SMALL, cutoff="optimal"), fasthc.null_distribution
    for (i, j), error in np.ndenumerate(diagram.error):
        model = NormalMixture.from_phase(300, diagram.beta[i], diagram.r[j])

        def at_level(level, model=model):
            return (level + 1 - fasthc.power(model, method, level=level)) / 2

        least = optimize.minimize_scalar(at_level, bounds=(1e-6, 0.9), options={"xatol": 1e-4}).fun
        assert error == pytest.approx(least, abs=1e-4)
        assert at_level(diagram.type_i[i, j]) == pytest.approx(error, abs=1e-5)
    assert law(300, method).sf(diagram.critical_value) == pytest.approx(diagram.type_i)


@pytest.mark.parametrize("cutoff", ["optimal", "asymptotic"])
def test_simulation_tunes_to_the_exact_error(cutoff):
    options = {"grid": SMALL, "cutoff": cutoff, "alpha0": [0.5, 0.1]}
    exact = phase_diagram(1000, ["hc_plus", "cscshm2"], **options)
    simulated = phase_diagram(1000, ["hc_plus", "cscshm2"], replicates=10_000, rng=0, **options)
    assert agree(simulated, exact.error, 0.002)


def test_tuning_is_not_optimistic():
    without_signal = ([0.7] * 20, [0] * 20)
    diagram = phase_diagram(100, grid=without_signal, cutoff="optimal", replicates=50, rng=0)
    assert diagram.error.mean() == pytest.approx(0.5, abs=0.006)


def test_asymptotic_cutoffs_lie_within_1_of_the_published_ones():
    methods, tau = ["hc", "cscshm1", "cscshm2"], [np.sqrt(2 * np.log(np.log(1e4))), 2.49, 2.35]
    grid = ([0.55], [0.02, 0.9])
    diagram = phase_diagram(10**4, methods, alpha0=[0.5, 0.1, 0.1], grid=grid, cutoff="asymptotic")
    delta = diagram.critical_value[:, 0] - np.c_[tau]
    assert delta[:, 1] == pytest.approx(1, abs=0.01)  # A strong signal wants the highest.
    assert (delta[:, 0] > -0.01).all() and (delta[:, 0] < 0.9).all()


def test_the_search_finds_the_best_rung_wherever_it_is():
    type_i, cells = np.linspace(1, 0, 65), np.arange(65)

    def missed(which, at):
        return 1 - type_i[at] + (at - which) ** 2 / 1e4

    best, type_ii = _least(type_i, missed, 65, 16)
    assert np.array_equal(best, cells)
    assert np.array_equal(type_ii, missed(cells, cells))


@pytest.mark.parametrize("options", [{}, {"df": 4}])
def test_the_oracle_is_the_floor(options):
    options = options | {"grid": SMALL, "cutoff": "optimal"}
    oracle = phase_diagram(200, "likelihood_ratio", replicates=2000, rng=0, **options)
    best = phase_diagram(200, METHODS, **options).error.min(axis=0)
    assert (oracle.error < best + 3 * oracle.standard_error).all()
    assert oracle.error.mean() < best.mean()


def test_the_oracle_of_a_plain_shift_is_the_z_test():
    grid = ([0], [0.3, 0.5])
    diagram = phase_diagram(
        50, ["hc", "likelihood_ratio"], region="dense", grid=grid, replicates=4000, rng=0
    )
    expected = special.ndtr(-(50 ** (0.5 - diagram.r)) / 2)
    assert diagram.type_i[1, 0] == pytest.approx(expected, abs=0.025)
    assert diagram.type_ii[1, 0] == pytest.approx(expected, abs=0.025)


def laplace(n, beta, r):
    return DistributionMixture(n, stats.laplace(), stats.laplace(r * np.log(n)), n**-beta)


def draws(n, beta, r):
    model = NormalMixture.from_phase(n, beta, r)
    return lambda rng: special.ndtr(-rng.normal(model.mu * (rng.random(n) < model.epsilon)))


def test_a_users_mixture():
    exact = phase_diagram(500, grid=(1, 2), model=laplace)
    assert exact.type_ii[0, 1] == pytest.approx(1 - fasthc.power(laplace(500, 0.75, 0.75)), abs=1e-6)
    assert agree(phase_diagram(500, grid=(1, 2), model=laplace, replicates=2000, rng=0), exact.error)
    assert np.isnan(exact.boundary(0.7))


def test_a_users_statistic_is_calibrated_by_simulation():
    def smallest(p):
        return -p[0]

    diagram = phase_diagram(50, ["hc", smallest], grid=SMALL, replicates=1500, rng=0)
    cutoff = -diagram.critical_value[1, 0, 0]
    assert diagram.method == ("hc", "smallest")
    assert diagram.type_i[1] == pytest.approx(1 - (1 - cutoff) ** 50, abs=0.025)
    assert 0.03 < 1 - (1 - cutoff) ** 50 < 0.07
    missed = (1 - NormalMixture.from_phase(50, 0.8, 0.9).cdf(cutoff)) ** 50
    assert diagram.type_ii[1, 1, 2] == pytest.approx(missed, abs=0.05)


def test_a_statistic_with_ties_holds_its_level():
    diagram = phase_diagram(20, lambda p: (p < 0.01).sum(), grid=1, replicates=100, rng=0)
    assert 1 < diagram.critical_value.item() <= 2  # P(count ≥ 1) = 0.18 and P(count ≥ 2) = 0.017.


def test_a_users_samples_are_tested_against_their_own_null():
    def doubled(n, beta, r):
        return lambda rng: np.tile(draws(n // 2, beta, r)(rng), 2)

    options = {"grid": ([0.6], [0.5]), "alpha0": 0.4}
    diagram = phase_diagram(
        40, "ks", model=doubled, null=doubled(40, 1, 0), replicates=1000, rng=0, **options
    )
    half = phase_diagram(20, "ks", **options)
    assert diagram.critical_value == pytest.approx(half.critical_value * np.sqrt(2), rel=0.1)
    assert agree(diagram, half.error, 0.02)


def test_a_method_without_an_exact_law_is_calibrated_by_simulation():
    diagram = phase_diagram(100, "cscshm2", alpha0=1, grid=1, replicates=5000, rng=0)
    null = fasthc.simulate(NormalMixture(100), "cscshm2", alpha0=1, replicates=20_000, rng=1)
    assert np.mean(null >= diagram.critical_value.item()) == pytest.approx(0.05, abs=0.012)


def test_a_simulated_cutoffs_type_i_error_comes_from_fresh_samples():
    maps = [phase_diagram(10, "cscshm2", alpha0=1, grid=1, replicates=1, rng=k) for k in range(30)]
    assert 0.005 < np.std([each.type_i for each in maps]) < 0.015


@pytest.mark.parametrize("options", [{}, {"replicates": 301, "rng": 7}])
def test_threads_and_other_methods_change_no_bit(options):
    options = options | {"grid": 5, "cutoff": "optimal"}
    one = phase_diagram(200, "hc_plus", workers=1, **options)
    many = phase_diagram(200, ["ks", "hc_plus"], workers=3, **options)
    np.testing.assert_equal({name: maps[1] for name, maps in many.maps().items()}, one.maps())


def test_the_boundary_is_that_of_the_model_and_region():
    def boundary(beta, **options):
        return phase_diagram(10, grid=1, **options).boundary(beta)

    assert boundary(0.9, sigma=2) == boundaries.sparse(0.9, 2)
    assert boundary(0.9, df=2) == boundaries.sparse(0.9)
    assert boundary(0.2, region="dense") == 0.3
    assert np.isnan([boundary(0.2), boundary(0.2, region="dense", df=2)]).all()


class TestFiles:
    @pytest.mark.parametrize("options", [{}, {"method": ["hc", "ks"], "df": 2, "replicates": 9}])
    def test_a_file_gives_back_the_diagram(self, tmp_path, options):
        diagram = phase_diagram(50, grid=(2, 3), out=tmp_path / "a.npz", **options)
        diagram.save(tmp_path / "b.npz")
        for path in tmp_path.iterdir():
            np.testing.assert_equal(fasthc.load_diagram(path).fields(), diagram.fields())
            again = phase_diagram(50, grid=(2, 3), out=path, **options)
            np.testing.assert_equal(again.fields(), diagram.fields())

    @pytest.mark.parametrize(
        "change",
        [
            {"n": 51},
            {"method": "ks"},
            {"method": ["hc"]},
            {"alpha0": 0.4},
            {"grid": (2, 3)},
            {"region": "dense"},
            {"replicates": 5},
            {"cutoff": "optimal"},
            {"level": 0.1},
            {"sigma": 2},
            {"alternative": "less"},
            {"df": 1},
            {"model": laplace},
        ],
    )
    def test_every_parameter_is_compared(self, tmp_path, change):
        options = {"n": 50, "grid": 2, "out": tmp_path / "a.npz"}
        phase_diagram(**options)
        with pytest.raises(FileExistsError, match="was made with"):
            phase_diagram(**options | change)

    @pytest.mark.parametrize(
        "edited",
        [
            lambda k: {"method": lambda p: -p[k]},
            lambda k: {"model": lambda *cell: NormalMixture.from_phase(*cell, sigma=k)},
            lambda k: {"model": draws, "null": lambda rng: rng.random(20) ** k},
        ],
    )
    def test_an_edited_function_is_another_parameter(self, tmp_path, edited):
        options = {"n": 20, "grid": 1, "replicates": 2, "level": 0.5, "out": tmp_path / "a.npz"}
        assert phase_diagram(**options, **edited(1)).seed == phase_diagram(**options, **edited(1)).seed
        with pytest.raises(FileExistsError, match="user_functions"):
            phase_diagram(**options, **edited(2))

    def test_an_edit_to_rare_signals_is_noticed(self, tmp_path):
        def shifted_by(size):
            def model(n, beta, r):
                return lambda g: special.ndtr(-g.normal(size=n) - size * (g.random(n) < n**-beta))

            return {"model": model, "null": lambda g: g.random(10**4), "out": tmp_path / "a.npz"}

        phase_diagram(10**4, grid=([0.9], [0.8]), replicates=2, level=0.5, **shifted_by(6))
        with pytest.raises(FileExistsError, match="user_samples"):
            phase_diagram(10**4, grid=([0.9], [0.8]), replicates=2, level=0.5, **shifted_by(7))

    def test_a_statistic_may_fit_only_the_drawn_length(self, tmp_path):
        options = {"model": lambda *cell: lambda g: g.random(5) ** 2, "null": lambda g: g.random(5)}
        options |= {"method": lambda p: -p @ np.ones(5), "grid": 1, "replicates": 40, "rng": 0}
        assert (
            phase_diagram(50, **options, out=tmp_path / "a.npz").error
            == phase_diagram(50, **options).error
        )


def test_statistics_of_one_name_stay_apart():
    diagram = phase_diagram(50, [lambda p: -p[0], lambda p: -p[9], "hc"], grid=1, replicates=40, rng=0)
    assert diagram.labels == diagram.to_frame().method.tolist() == ["<lambda> #1", "<lambda> #2", "hc"]


def test_the_frame_is_tidy():
    diagram = phase_diagram(50, ["hc", "hc"], alpha0=[0.5, 0.1], grid=SMALL)
    frame = diagram.to_frame().set_index(["method", "alpha0", "beta", "r"])
    assert len(frame) == 12
    assert frame.loc["hc", 0.1, 0.8, 0.4].to_dict() == {k: x[1, 1, 1] for k, x in diagram.maps().items()}
    assert diagram.labels == ["hc, α0 = 0.5", "hc, α0 = 0.1"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": 10**13}, "n = 10000000000000 is outside"),
        ({"model": NormalMixture}, "pass NormalMixture.from_phase"),
        ({"grid": 0}, "grid = 0 is outside"),
        ({"grid": ([], [0.5])}, "non-empty"),
        ({"grid": [0.6, 0.7, 0.8]}, "give a size, or a pair"),
        ({"grid": (0.6, 0.3)}, "a list for each axis"),
        ({"grid": ([0.6, 0.4], 5)}, r"beta\[1\] = 0.4 is outside \[0.5, 1\]"),
        ({"grid": ([0.5], 5), "region": "dense"}, r"beta\[0\] = 0.5 is outside \[0, 0.5\)"),
        ({"grid": (5, [0.7]), "region": "dense"}, r"r\[0\] = 0.7"),
        ({"grid": (5, [np.nan])}, r"r\[0\] = nan"),
        ({"grid": 10**7}, "cells needs .* GB"),
        ({"region": "both"}, "region = 'both'"),
        ({"replicates": 0}, "replicates = 0"),
        ({"rng": 1}, "seed does not apply"),
        ({"level": 1}, "level = 1"),
        ({"cutoff": "optimal", "level": 0.1}, "level = 0.1 does not apply"),
        ({"cutoff": "asymptotic", "method": "ks"}, "no asymptotic cut-off"),
        ({"cutoff": "asymptotic", "n": 2}, "n = 2"),
        ({"method": "likelihood_ratio"}, "give replicates"),
        ({"method": "likelihood_ratio", "n": 10**8, "replicates": 1}, "whole samples"),
        ({"method": "cscshm2", "alpha0": 0.9}, "no exact law at alpha0 = 0.9"),
        ({"method": "likelihood_ratio", "replicates": 1, "alpha0": 7}, "alpha0 = 7 is outside"),
        ({"sigma": 0}, "sigma = 0"),
        ({"sigma": 2, "df": 3}, "sigma applies to normal"),
        ({"sigma": 2, "model": laplace}, "sigma does not apply"),
        ({"model": NormalMixture(100)}, r"not a function of \(n, beta, r\)"),
        ({"model": lambda n, beta, r: NormalMixture(5)}, "mixture of 5 values"),
        ({"model": lambda n, beta, r: 1}, "model returned 1"),
        ({"model": draws, "replicates": 1}, "needs null"),
        ({"model": draws, "null": draws(100, 1, 0)}, "no exact map"),
        ({"null": draws(100, 1, 0), "replicates": 1}, "null does not apply"),
        ({"out": "absent/folder/map.npz", "replicates": 10**12}, "cannot be written"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises((ValueError, TypeError, MemoryError, OSError), match=message):
        phase_diagram(**{"n": 100} | options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": lambda p: p}, "returned array"),
        ({"model": lambda *_: lambda rng: "a", "null": lambda rng: [0.5]}, "must return a 1-D array"),
    ],
)
def test_a_bad_function_is_named_when_there_is_a_file_too(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        phase_diagram(5, grid=1, replicates=5, out=tmp_path / "map.npz", **options)
