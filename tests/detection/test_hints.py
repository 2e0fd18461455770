"""Hints must lead back to every score that can win, and stay within the row and its scratch."""

from concurrent.futures import ThreadPoolExecutor

import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

import fasthc
from fasthc.kernels import scan
from fasthc.kernels.buckets import CHUNK, MOST_HINTS, NO_HINT, SPAN
from fasthc.kernels.methods import HC, Method
from fasthc.kernels.search import Order
from fasthc.kernels.tails import P, Scale


@pytest.mark.parametrize("position", [100, 200])
def test_what_follows_a_row_in_memory_is_not_gathered(position):
    """The last chunk is not full, and is placed where the winner's chunk was."""
    n, memory = SPAN + 10, np.random.default_rng(0).uniform(0.1, 1, SPAN + CHUNK)
    memory[position], memory[SPAN + position] = 1.0001e-6, 1.0002e-6
    assert fasthc.statistic(memory[:n]) == pytest.approx(naive.statistic(memory[:n]), rel=1e-12)


@pytest.mark.parametrize("position", [0, CHUNK - 1, MOST_HINTS + 9])
def test_a_chunk_is_read_again_for_its_only_small_score(position):
    p = np.full(MOST_HINTS + 10, 0.9)
    p[position] = 0.01
    assert fasthc.statistic(p, "ks", alpha0=0.01) == pytest.approx(naive.statistic(p, "ks", 0.01))


@pytest.mark.parametrize("winner", [0.1, 0.2, 0.3])
def test_each_window_is_read_again_in_a_sorted_row(winner):
    n = MOST_HINTS + 10
    q = np.arange(1, n + 1) / n
    p = q - np.interp(q, np.arange(1, 8) / 20, [0, 0.01, 0, 0.01, 0, 0.01, 0])
    p[int(winner * n)] -= 0.3 / n
    assert fasthc.statistic(p, "ks") == pytest.approx(naive.statistic(p, "ks"), rel=1e-10)


@pytest.mark.parametrize("step", [1, -2])
@pytest.mark.parametrize(
    "longest, length",
    [(n, n) for n in (257, 4097, SPAN, SPAN + 1)] + [(MOST_HINTS + 1, n) for n in (150_000, 200_000)],
)
def test_a_row_stays_within_the_scratch_for_the_longest(longest, length, step):
    x = np.random.default_rng(length).random(abs(step) * length)
    sizes, out = scan.scratch_sizes(longest), np.empty(4)
    floats, ints = np.full(sizes[0] + SPAN, -7.0), np.full(sizes[1] + SPAN, -7, np.int32)
    row = np.array([0 if step > 0 else len(x) - 1], np.int64), np.array([length], np.int64), step
    options = Method(HC, False, 0.5), Scale(P, 1.0, False, 0.0), Order(False, 0, False)
    scan.maxima(x, *row, *options, floats[: sizes[0]], ints[: sizes[1]], np.empty(0), out)
    assert out[0] == pytest.approx(naive.statistic(x[::step]), rel=1e-11)
    assert_array_equal(floats[sizes[0] :], -7)
    assert_array_equal(ints[sizes[1] :], -7)


def test_a_kept_hint_is_the_whole_bucket():
    assert scan.most_buckets(MOST_HINTS) < NO_HINT - 4


@pytest.mark.parametrize("kind", ["p", "z"])
@pytest.mark.parametrize("step", [1, -2])
@pytest.mark.parametrize("n", [SPAN + 300, 10**6 + 77, MOST_HINTS + 300])
def test_nan_of_either_sign_leaves_every_count_right(n, step, kind):
    rng = np.random.default_rng(n)
    x = (rng.random(abs(step) * n) ** 1.1 if kind == "p" else rng.normal(0, 1.1, abs(step) * n))[::step]
    x[rng.integers(n, size=40)], x[rng.integers(n, size=40)], x[-1] = np.nan, -np.nan, np.nan
    p = x[~np.isnan(x)] if kind == "p" else 2 * special.ndtr(-abs(x[~np.isnan(x)]))
    found = fasthc.statistic(x, "hc2008", kind=kind, alpha0=1, nan_policy="omit")
    assert found == pytest.approx(naive.statistic(p, "hc2008", 1), rel=1e-10)


def test_a_long_row_counts_rightly_in_the_scratch_of_a_longer():
    """There is room for its hints, but it has more buckets than a hint can name."""
    x, out = np.random.default_rng(1).random(4 * 10**6), np.empty(4)
    floats, ints = scan.scratch_sizes(len(x))
    row = np.zeros(1, np.int64), np.array([len(x)], np.int64), 1
    options = Method(HC, False, 0.5), Scale(P, 1.0, False, 0.0), Order(False, 0, False)
    scan.maxima(x, *row, *options, np.empty(floats), np.empty(ints + len(x), np.int32), np.empty(0), out)
    assert out[0] == pytest.approx(naive.statistic(x), rel=1e-11)


def test_the_counts_have_room_for_their_total():
    for length in range(257, 3000):
        assert scan.tally_sizes(length)[1] > scan.most_buckets(length)


def test_threads_do_not_share_kept_scratch():
    rows = list(np.random.default_rng(0).random((8, 200_000)))
    expected = [fasthc.statistic(row) for row in rows]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fasthc.statistic, 10 * rows)) == 10 * expected


def test_short_curves_of_unequal_width_do_not_share_a_piece():
    p = np.random.default_rng(0).random((9, 20))
    found = fasthc.objective(p, ["ks", "hc"], alpha0=[0.5, 0.2])[1]
    assert_allclose(found[:, :4], [naive.objective(row, "hc", 0.2) for row in p], rtol=1e-11)
    assert np.isnan(found[:, 4:]).all()
