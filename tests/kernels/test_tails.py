"""The scalar tails, which every search calls, and the loops behind `pvalues`, against mpmath."""

import mpmath as mp
import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fasthc
from fasthc.detection.scores import check_scale, keys_of
from fasthc.kernels.packed import NEAR_ONE, unpack_p
from fasthc.kernels.pvalues import fill_tails
from fasthc.kernels.tails import TINY, tail

FAR = [0.0, 1e-300, 1e-30, 1e-8, 9e-5, 1.1e-4, 1.3e-4, 1e-3, 0.03, 1e3, 1e6, 1e12, 1e40, 1e140]
SIZES = np.array([*FAR, *np.linspace(0.1, 6, 12), 9, 15, 25, 36.9, 37.2, 37.6, 38.3, 39, 200])


def both_paths(x, **options):
    """P-values for one df, and for a df each, which takes `tail` for t and for logarithms."""
    yield fasthc.pvalues(x, **options)
    if "df" in options:
        yield fasthc.pvalues(x, **options | {"df": np.full(len(x), options["df"])})


def assert_tails(x, exact, rtol=2e-14, **options):
    """Compare with pairs of p and 1 − p. Rounding the score itself costs about |log p| ulps."""
    p = np.array([float(p) for p, _ in exact])
    log_p = np.array([float(mp.log(p) if p < 0.5 else mp.log1p(-q)) for p, q in exact])
    for found in both_paths(x, **options):
        wrong = ~(np.abs(found - p) <= (rtol + 6e-16 * np.minimum(-log_p, 750)) * p + 1e-323)
        assert not wrong.any(), (x[wrong], found[wrong] / p[wrong] - 1)
    for found in both_paths(x, log=True, **options):
        assert_allclose(found[p < 0.5], log_p[p < 0.5], rtol=2 * rtol)
        assert_allclose(found, log_p, rtol=3e-11, atol=1e-299)  # 1 − p is formed down to 10⁻⁴.


def one_sided(x, two_sided):
    """The pairs for `x` and then for −x."""
    return np.concatenate([x, -x]), [(p / 2, 1 - p / 2) for p, _ in two_sided] + [
        (1 - p / 2, p / 2) for p, _ in two_sided
    ]


@pytest.mark.parametrize("case", naive.reference("logsf"), ids=lambda case: case["id"])
def test_reference_values(case):
    given = case["input"]
    if "z" in given:
        found = fasthc.pvalues(given["z"], kind="z", alternative="greater", log=True)
    else:
        found = fasthc.pvalues(given["x"], kind="chi2", df=given["df"], log=True)
    assert found == pytest.approx(case["expected"], rel=case["rtol"])


@mp.workdps(40)
def test_normal():
    z = np.concatenate([SIZES, np.random.default_rng(0).uniform(0, 38, 300)])
    exact = [(mp.erfc(mp.mpf(v) / mp.sqrt(2)), mp.erf(mp.mpf(v) / mp.sqrt(2))) for v in z]
    for options in ({"kind": "z"}, {"kind": "t", "df": np.inf}):
        assert_tails(z, exact, 1e-15, **options)
        assert_tails(*one_sided(z, exact), 1e-15, alternative="greater", **options)


@pytest.mark.parametrize("df", [0.001, 0.01, 0.5, 1, 2, 3, 4.7, 10, 29, 100.5, 3000, 1e6, 1e15])
@mp.workdps(60)
def test_student(df):
    def exact(t):
        a, odds = mp.mpf(df) / 2, mp.mpf(t) ** 2 / df
        x, y = 1 / (1 + odds), odds / (1 + odds)
        kernel = mp.exp(-a * mp.log1p(odds)) * mp.sqrt(y) / mp.beta(a, 0.5)
        if y < 0.5 and t < 10:
            q = 2 * kernel * mp.hyp2f1(a + 0.5, 1, 1.5, y)
            return 1 - q, q
        if df < 200:
            p = kernel / a * mp.hyp2f1(a + 0.5, 1, a + 1, x)
        else:  # The series is too slow.
            p = (
                kernel
                / a
                * mp.quad(lambda s: mp.exp(-s) / mp.sqrt(1 - mp.expm1(-s / a) / odds), [0, 90])
                / y
            )
        return p, 1 - p

    t = np.array([*SIZES, 1e160, 1e308])
    pairs = [exact(v) for v in t]
    assert_tails(t, pairs, 4e-15, kind="t", df=df)
    assert_tails(*one_sided(t, pairs), 4e-15, kind="t", df=df, alternative="greater")


@pytest.mark.parametrize(
    "df", [0.001, 0.1, 0.5, 1, 2, 3, 4, 5, 7.5, 23.9, 24.1, 50, 99, 100, 101, 1999, 2001, 1e5]
)
@mp.workdps(40)
def test_chi_square(df):
    def exact(x):
        a, y = mp.mpf(df) / 2, mp.mpf(x) / 2
        if y < a:
            q = y**a * mp.exp(-y) / mp.gamma(a + 1) * mp.hyp1f1(1, a + 1, y, maxterms=10**5)
            return 1 - q, q
        p = mp.gammainc(a, y, regularized=True)
        return p, 1 - p

    spread = df + np.sqrt(2 * df) * np.linspace(-8, 12, 21)
    ratios = df * np.array([0.01, 0.29, 0.31, 0.89, 0.91, 1.1, 1.11, 2.3, 2.4, 5])
    seams = [5e-324, 1.5e-323, df + 3.99, df + 4.01, 1370, 1399, 1401, 1480, 1e305]
    x = np.array([*FAR, *spread[spread > 0], *ratios, *seams])
    rtol = 4e-15 if df <= 100 and df == int(df) else 1e-13 / min(df, 1)
    assert_tails(x, [exact(v) for v in x], rtol, kind="chi2", df=df)


@pytest.mark.parametrize(("kind", "base"), [("logp", -mp.mpf(1)), ("neglog10p", mp.log(10))])
@mp.workdps(40)
def test_logarithms_of_pvalues(kind, base):
    x = np.concatenate([SIZES, np.geomspace(1e-3, 745, 200)])
    exact = [(mp.exp(-abs(base) * v), -mp.expm1(-abs(base) * v)) for v in x]
    assert_tails(x if base > 0 else -x, exact, 1e-15, kind=kind)


def test_logarithm_of_every_size():
    p = np.concatenate([np.geomspace(5e-324, 1, 5000), 1 - np.geomspace(1e-16, 0.5, 500)])
    assert_allclose(fasthc.pvalues(p, kind="p", log=True), np.log(p), rtol=7e-16)


@pytest.mark.parametrize(
    ("kind", "df"),
    [("z", None)]
    + [("t", df) for df in (1e-3, 1, 7.3, 1e4, 1e50)]
    + [("chi2", df) for df in (1e-3, 1, 2, 5, 7.5, 24.5, 100, 333, 2500, 1e9)],
)
def test_tails_fall_across_every_change_of_formula(kind, df):
    """Pruning bounds a run by its smallest p-value, so a tail may rise by rounding only."""
    x = np.concatenate([np.geomspace(1e-12, 1e150, 20000), np.linspace(0, 1500, 30000)])
    if kind == "chi2":
        x = np.concatenate(
            [x, df * np.linspace(0, 3, 9000), abs(df + df**0.5 * np.linspace(-60, 60, 9000))]
        )
        options = {"kind": kind, "df": df}
    else:
        x = np.concatenate([x, -x, np.linspace(-40, 40, 30000)])
        options = {"kind": kind, "alternative": "greater"} | ({"df": df} if df else {})
    x = np.sort(np.concatenate([x, np.nextafter(x, np.inf), x * (1 + 1e-13), [np.inf]]))
    for log_p in both_paths(x, log=True, **options):
        assert log_p[0] <= 0 and log_p[-1] == -np.inf
        assert (log_p[1:] <= log_p[:-1] * (1 - 1e-10) + 1e-300).all()


SIDES = ("two-sided", "greater", "less")


@pytest.mark.parametrize(
    ("kind", "alternative", "df"),
    [("z", side, None) for side in SIDES]
    + [("t", side, df) for side in SIDES for df in (0.5, 7.3, 1e6, np.inf)]
    + [("chi2", None, df) for df in (1, 2, 5, 7.5, 100, 333)]
    + [("logp", None, None), ("neglog10p", None, None)],
)
@np.errstate(all="ignore")
def test_the_loops_give_the_bits_of_the_scalar_tails(kind, alternative, df):
    """Or a search could prune its own maximum. `tail` and `fill_tails` run here as plain Python."""
    spans = [(1e-8, 2e3, 250), (1e-5, 3e-4, 40), (36, 39, 30), (1360, 1410, 30), (1e145, 1e156, 30)]
    x = np.concatenate([np.geomspace(*span) for span in spans])
    x = np.concatenate([x, -x]) if kind in ("z", "t") else -x if kind == "logp" else x
    scale, options = check_scale(kind, alternative, df), {"kind": kind, "alternative": alternative}
    keys, filled = keys_of(x, scale), np.empty(len(x))
    expected = np.array([tail(scale, key) for key in keys])
    fill_tails(scale, keys, filled)
    assert_array_equal(filled, expected)
    assert_array_equal(keys, keys_of(x, scale))
    plain = (expected > TINY) & (expected < 1 - NEAR_ONE)
    assert plain.sum() > 10
    for found in both_paths(x, **options | ({"df": df} if df else {})):
        if kind == "logp":  # No search calls `pvalues`, which may use NumPy's exp.
            assert_allclose(found[plain], expected[plain], rtol=1e-15)
        elif df not in (7.5, 333):  # Python's lgamma is not the C library's.
            assert_array_equal(found[plain], expected[plain])


@pytest.mark.parametrize("df", [0.01, 1, 7.5, 100, 101, 1e4, 1e9, 1e15])
def test_chi_square_is_rounded_to_0_or_1_only_where_it_is_that(df):
    spread = df + np.sqrt(2 * df) * np.linspace(-12, 45, 3000)
    x = np.concatenate([abs(spread), np.geomspace(1e-320, 1e308, 2000), np.linspace(1400, 2400, 500)])
    with np.errstate(all="ignore"):
        scalar = [
            unpack_p(tail(check_scale("chi2", df=df), -v)) for v in x.tolist()
        ]  # With Python's lgamma.
    for swept in both_paths(x, kind="chi2", df=df):
        assert_allclose(swept, scalar, rtol=1e-10, atol=1e-322)
        assert_allclose(1 - swept, 1 - np.array(scalar), rtol=1e-12, atol=4e-15)


def test_a_result_does_not_depend_on_its_neighbours():
    z = np.random.default_rng(0).standard_normal(600) * np.resize([1, 1e-5, 5, 40], 600)
    for alternative in SIDES:
        options = {"kind": "z", "alternative": alternative, "log": True}
        assert_array_equal(fasthc.pvalues(z, **options), [fasthc.pvalues(v, **options) for v in z])
