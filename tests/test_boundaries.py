import numpy as np
import pytest

from fasthc import boundaries


def test_values_worked_by_hand():
    assert boundaries.dense([0, 0.2, 0.5]) == pytest.approx([0.5, 0.3, 0])
    assert boundaries.dense(0.2, sigma=1.1) == np.inf
    assert boundaries.sparse([0.5, 0.7, 0.75, 0.84, 1]) == pytest.approx([0, 0.2, 0.25, 0.36, 1])
    assert boundaries.sparse([0.9, 0.96], 0.5) == pytest.approx([1.75 * 0.4, 0.81])
    assert boundaries.sparse([0.6, 0.75, 0.91], 2) == pytest.approx([0, 0, 0.16])
    assert boundaries.classification([0.4, 0.56, 0.672], 0.2) == pytest.approx([0, 0.16, 0.288])
    assert np.isnan(boundaries.classification(0.8, 0.25))
    assert boundaries.almost_full_recovery(0.3) == 0.3
    assert boundaries.exact_recovery([0, 0.96, 1]) == pytest.approx([4, 1.44, 1])


@pytest.mark.parametrize("sigma", [0.3, 0.8, 1, 1.3, 2**0.5, 2, 5])
def test_sparse_boundary_is_where_the_best_threshold_starts_to_work(sigma):
    # Beyond √(2q log n), signals number n^signal and the noise's standard deviation is n^((1 − q)/2).
    beta, q = np.linspace(0.51, 0.99, 25)[:, None], np.linspace(0, 1, 20001)

    def margin(r):
        signal = 1 - beta - (np.maximum(np.sqrt(q) - np.sqrt(r), 0) / sigma) ** 2
        return (signal - (1 - q) / 2).max(axis=1)

    r = boundaries.sparse(beta, sigma)
    assert (margin(r + 1e-3) > 0).all()
    assert (margin(np.maximum(r - 1e-3, 0))[r[:, 0] > 0] < 0).all()


def test_arguments_broadcast_and_scalars_stay_scalars():
    assert boundaries.sparse([[0.6], [0.9]], [1, 2, 3]).shape == (2, 3)
    assert isinstance(boundaries.sparse(0.6), float)
    assert boundaries.region([[0.3], [0.75]], [0.2, 0.5]).tolist() == [
        ["detectable", "almost fully recoverable"],
        ["undetectable", "detectable"],
    ]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: boundaries.sparse([0.6, 0.4]), r"beta\[1\] = 0.4 is outside \[0.5, 1\]"),
        (lambda: boundaries.dense(0.6), "beta = 0.6"),
        (lambda: boundaries.sparse(0.6, 0), "sigma = 0"),
        (lambda: boundaries.classification(0.3, 1), "theta = 1"),
        (lambda: boundaries.exact_recovery(np.nan), "beta = nan"),
        (lambda: boundaries.region(0.6, -1), "r = -1"),
        (lambda: boundaries.sparse(["0.6"]), "not real numbers"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
