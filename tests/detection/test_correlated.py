import naive
import numpy as np
import pytest
from scipy import integrate, stats

from fasthc import detect, statistic
from fasthc.detection import sequential


def banded(n, rho=0.8):
    return rho ** np.abs(np.subtract.outer(range(n), range(n)))


def null_scores(R, count, seed=0):
    return np.random.default_rng(seed).multivariate_normal(np.zeros(len(R)), R, count, method="eigh")


def correlated(z, R, method="hc", **options):
    return detect(z, method, **{"kind": "z", "correlation": R, "rng": 0, **options})


def assert_close(result, expected):
    assert np.all(np.abs(result.pvalue - expected) <= 4 * result.standard_error + 0.01 * expected)


@pytest.mark.parametrize(
    ("n", "alternative"), [(2, "two-sided"), (30, "two-sided"), (30, "less"), (300, "greater")]
)
def test_the_identity_gives_the_exact_law(n, alternative):
    z = 1.05 * np.random.default_rng(n).standard_normal((3, n))
    result = correlated(z, np.eye(n), naive.METHODS, alternative=alternative, replicates=3000)
    exact = detect(z, naive.METHODS, kind="z", alternative=alternative)
    assert (result.statistic == exact.statistic).all() and result.simulated.all()
    large = exact.pvalue > 0.01
    assert result.pvalue[large] == pytest.approx(exact.pvalue[large], rel=0.45)


@pytest.mark.parametrize("innovated", [False, True])
def test_copies_of_one_score_give_its_own_pvalue(innovated):
    signs = np.array([1, -1, 1, 1, -1])
    result = correlated(2.8 * signs, np.outer(signs, signs), innovated=innovated)
    assert result.threshold == pytest.approx(2.8)
    assert_close(result, 2 * stats.norm.sf(2.8))


def test_a_small_pvalue_matches_the_integral_for_equal_correlations():
    def inside(w):
        return stats.norm.pdf(w) * stats.norm.cdf((4.2 - np.sqrt(0.7) * w) / np.sqrt(0.3)) ** 10

    R = 0.7 + 0.3 * np.eye(10)
    result = correlated([4.2] + [0] * 9, R, alpha0=0.1, alternative="greater")
    assert_close(result, 1 - integrate.quad(inside, -9, 9, epsabs=1e-12)[0])
    assert 0.08 < result.standard_error / result.pvalue < 0.12


@pytest.mark.parametrize("innovated", [False, True])
@pytest.mark.parametrize("matrix", ["banded", "singular", "indefinite"])
def test_holds_its_level(matrix, innovated):
    truth = banded(12)
    if matrix != "banded":
        truth = np.corrcoef(null_scores(truth, 8, seed=5).T)
    given = truth.round(2) if matrix == "indefinite" else truth
    assert (np.linalg.eigvalsh(given)[0] < -1e-3) == (matrix == "indefinite")
    z, labels = null_scores(truth, 800).ravel(), np.repeat(range(800), 12)
    matrices = dict.fromkeys(range(800), given)
    p = correlated(z, matrices, "berk_jones", groups=labels, innovated=innovated, replicates=199).pvalue
    for level in 0.05, 0.3:
        assert stats.binomtest(int((p <= level).sum()), 800, level).pvalue > 0.002


def test_innovated_scores_are_hall_and_jins():
    R, z = banded(9), null_scores(banded(9), 1)[0]
    precision = np.linalg.inv(R)
    scores = precision @ z / np.sqrt(precision.diagonal())
    result = correlated(z, R, innovated=True)
    assert result.statistic == pytest.approx(statistic(scores, kind="z"))
    assert result.threshold == pytest.approx(np.sort(np.abs(scores))[-result.rank])


def test_stops_early_or_at_the_limit():
    large = correlated([0.1, 0.2], banded(2), replicates=10**15)
    assert large.pvalue > 0.5 and large.standard_error > 0.005
    assert correlated([[5, 0], [np.inf, 0]], banded(2), replicates=999).pvalue.tolist() == [0.001] * 2
    assert correlated([20, 0], banded(2), replicates=10**15 - 1).pvalue == 1e-15  # With no draw.
    assert correlated([0, 0], banded(2)).pvalue == 1


def test_no_null_sample_is_drawn_twice(monkeypatch):
    from fasthc.detection import correlated as module

    drawn, draw = [], module._draw
    monkeypatch.setattr(module, "_draw", lambda *args: drawn.append(draw(*args)) or drawn[-1])
    correlated([5, 0] * 2, dict.fromkeys("ab", banded(2)), groups=list("aabb"), replicates=3000)
    assert len(np.unique(np.concatenate(drawn), axis=0)) == 6000


@pytest.mark.parametrize("fewest", [1, 10**5])
def test_the_size_of_the_batches_changes_no_draw(fewest, monkeypatch):
    expected = correlated([[2.5, 1, 0], [1, 0, 1]], banded(3))
    monkeypatch.setattr(sequential, "FEWEST_SCORES", fewest)
    assert correlated([[2.5, 1, 0], [1, 0, 1]], banded(3)).pvalue.tolist() == expected.pvalue.tolist()


def test_hits_are_counted_as_by_a_plain_loop():
    rng = np.random.default_rng(0)
    observed, stream = rng.normal(1.5, 1.2, 60), []

    def draw(start, count, active):
        stream.extend(values := rng.standard_normal(count))
        return values[None]

    p, _ = sequential.sequential_pvalues(observed, draw, 5, 20_000, 1)
    for value, found in zip(observed, p, strict=True):
        hits = np.flatnonzero(np.array(stream) >= value)
        assert found == (100 / (hits[99] + 1) if len(hits) >= 100 else (1 + len(hits)) / 20_001)


def test_a_batch_and_threads_change_no_bit():
    R = banded(6)
    z = 1.5 * null_scores(R, 5)
    result = correlated(z.T, R, axis=0, replicates=50_000)
    assert result.pvalue.tolist() == [
        correlated(row, R, replicates=50_000, workers=3).pvalue for row in z
    ]
    assert correlated(z[0], R, rng=1).pvalue != result.pvalue[0]


@pytest.mark.parametrize("innovated", [False, True])
def test_missing_scores_take_their_rows_of_the_matrix_along(innovated):
    R = banded(5)
    z = np.array([[2.5, np.nan, 1, 0, -1], [2.5, np.nan, 1, np.nan, -1], [np.nan] * 5])
    R[1], R[:, 1] = np.nan, np.nan
    result = correlated(z, R, nan_policy="omit", innovated=innovated)
    for row, kept in enumerate([[0, 2, 3, 4], [0, 2, 4]]):
        alone = correlated(z[row, kept], R[np.ix_(kept, kept)], innovated=innovated)
        assert (result.pvalue[row], result.n[row]) == (alone.pvalue, len(kept))
    assert np.isnan(result.pvalue[2])
    assert np.isnan(correlated(z, R, nan_policy="propagate", innovated=innovated).pvalue).all()


def test_each_set_takes_its_own_matrix_in_its_own_order():
    z = np.array([2.5, 0.3, 2.5, 2.5])
    twins = np.array([[1, 0, 1], [0, 1, 0], [1, 0, 1]])
    sets = {"a": [3, 1, 0], "b": [2], "c": []}
    matrices = {"b": [[1]], "a": twins, "c": np.eye(0), "unused": None}
    result = correlated(z, matrices, groups=sets, innovated=True, workers=2)
    assert result.threshold[:2] == pytest.approx(2.5) and np.isnan(result.pvalue[2])
    tail = 2 * stats.norm.sf(2.5)
    assert result.pvalue[:2] == pytest.approx([1 - (1 - tail) ** 2, tail], rel=0.3)


@pytest.mark.parametrize(
    ("R", "options", "message"),
    [
        (np.eye(2), {}, r"shape \(2, 2\), and there are 3"),
        (2 * np.eye(3), {}, r"correlation\[0, 0\] = 2.0 is not a correlation"),
        (0.5 * np.eye(3), {}, "diagonal"),
        (np.tril(banded(3)), {}, r"correlation\[0, 1\].*mirror"),
        (np.where(np.eye(3), 1, np.nan), {}, r"correlation\[0, 1\] = nan"),
        (1.9 * np.eye(3) - 0.9, {}, "far from any correlation matrix"),
        (np.eye(3), {"kind": "p"}, "signed z-scores"),
        (np.eye(3), {"n_tests": 9}, "n_tests does not apply"),
        (np.eye(3), {"groups": [0, 0, 1]}, "mapping"),
        ({0: np.eye(2)}, {"groups": [0, 0, 1]}, "no matrix for the set 1"),
        ({"a": np.eye(2)}, {"groups": ["a"] * 3}, r"correlation\['a'\] has shape"),
    ],
)
def test_bad_input(R, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        correlated([0.1, 0.2, 0.3], R, **options)


def test_the_innovation_needs_finite_scores():
    with pytest.raises(ValueError, match="inf"):
        correlated([np.inf, 0], np.eye(2), innovated=True)
