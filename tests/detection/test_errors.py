"""Each kind of bad input gets an error that names the argument, the value and its position."""

import numpy as np
import pandas as pd
import pytest

from fasthc import detect, objective, statistic

every_function = pytest.mark.parametrize("function", [statistic, objective, detect])
P = np.array([0.1, 0.2, 0.3, 0.4])


@every_function
@pytest.mark.parametrize("n", [1, 9, 300, 5000, 70000])
@pytest.mark.parametrize(
    ("options", "fill", "bad", "complaint"),
    [
        ({}, 0.5, 1.7, 'is not a p-value; for z-scores pass kind="z"'),
        ({}, 0.5, -5e-324, "is not a p-value"),
        ({}, 0.5, 1.0000000000000002, "is not a p-value"),
        ({}, 0.5, np.inf, "is not a p-value"),
        ({}, 0.5, -np.inf, "is not a p-value"),
        ({}, 0.5, np.nan, 'is missing; to leave such values out pass nan_policy="omit"'),
        ({}, 0.5, -np.nan, "is missing"),
        ({"nan_policy": "omit"}, np.nan, 2.0, "is not a p-value"),
        ({"nan_policy": "propagate"}, np.nan, 2.0, "is not a p-value"),
        ({"presorted": True}, 0.5, 2.0, "is not a p-value"),
        ({"presorted": True}, 0.5, -1.0, "is not a p-value"),
        ({"presorted": True}, 0.5, np.nan, "is missing"),
        ({"kind": "z"}, 1.0, np.nan, "is missing"),
        ({"kind": "t", "df": 3, "alternative": "less"}, 1.0, np.nan, "is missing"),
        ({"kind": "chi2", "df": 3}, 1.0, -1e-300, "is not a χ² statistic"),
        ({"kind": "logp"}, -1.0, 1e-300, "is not the logarithm of a p-value"),
        ({"kind": "neglog10p"}, 1.0, -2.0, "is not −log10 of a p-value"),
    ],
)
def test_one_bad_value_is_found_wherever_it_is(function, n, options, fill, bad, complaint):
    for place in {0, n // 2, n - 1}:
        x = fill * np.linspace(0.01, 1.99, n)
        x[place] = bad
        for same in (x, np.repeat(x, 2)[::2]):
            with pytest.raises(ValueError) as error:
                function(same, **options)
            assert str(error.value).startswith(f"x[{place}] = {bad} {complaint}")


@every_function
@pytest.mark.parametrize("axis", [0, 1, -1, None])
def test_positions_are_those_of_the_array_as_given(function, axis):
    x = np.full((3, 4, 5), 0.5, np.float32, order="F")
    x[2, 0, 3] = 1.1
    with pytest.raises(ValueError, match=r"x\[2, 0, 3\] = 1.1 is not"):
        function(x, axis=axis)
    x[2, 0, 3], x[2, 1, 3] = 0.5, 0.25
    with pytest.raises(ValueError, match=r"x\[2, 1, 3\] = 0.25 is more significant"):
        function(x, axis=axis, presorted=True)


@every_function
@pytest.mark.parametrize("n", [2, 300, 70000])
def test_disorder_is_found_even_past_the_ranks_searched(function, n):
    p = np.linspace(0.1, 0.9, n)
    p[-1] = np.nextafter(p[-2], 0)
    with pytest.raises(
        ValueError, match=rf"x\[{n - 1}\] = .* presorted=True needs the most significant"
    ):
        function(p, presorted=True)
    with pytest.raises(ValueError, match=r"x\[2\] = -3.0 is more significant"):
        function([4.0, 2.0, -3.0], kind="z", presorted=True)
    with pytest.raises(ValueError, match=r"x\[2\] = 0.1 is more significant"):
        function([0.2, np.nan, 0.1], presorted=True, nan_policy="omit")


@every_function
@pytest.mark.parametrize(
    ("x", "kind", "message"),
    [
        ([], ValueError, r"x is empty: its shape is \(0,\)"),
        (np.empty(0), ValueError, "x is empty"),
        (np.empty((3, 0)), ValueError, r"x is empty: its shape is \(3, 0\)"),
        ([[0.1, 0.2], [0.3]], ValueError, "x is not a rectangular array; for ragged sets pass groups"),
        (np.array([0.1 + 0j]), TypeError, r"x\[0\] = \(0.1\+0j\) is not a real number"),
        ([0.1, 2j], TypeError, r"x\[1\] = 2j is not a real number"),
        ([0.1, "0.2"], TypeError, r"x\[1\] = '0.2' is not a real number"),
        (pd.Series([0.1, "<0.001"]), TypeError, r"x\[1\] = '<0.001' is not a real number"),
        ("pvalues.csv", TypeError, "x = 'pvalues.csv' is not a real number"),
        (P < 0.2, TypeError, r"x\[0\] = True is not a real number"),
        (np.array(["2020-01-01"], "M8[ns]"), TypeError, r"x\[0\] = 2020.* is not a real number"),
        (np.array([1], "m8[ns]"), TypeError, r"x\[0\] = 1 nanoseconds is not a real number"),
        ({"a": 0.1}, TypeError, "is not a real number"),
        (iter(P), TypeError, "is not a real number"),
        (None, TypeError, "x = None is not a real number"),
    ],
)
def test_what_is_no_array_of_scores(function, x, kind, message):
    with pytest.raises(kind, match=message):
        function(x)


@every_function
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "HC"}, "method = 'HC' is not one of 'hc', 'hc_plus'"),
        ({"method": "ks_plus"}, "method = 'ks_plus' is not one of"),
        ({"method": 0.5}, "method = 0.5 is not one of"),
        ({"method": ["hc", "bj"]}, "method = 'bj' is not one of"),
        ({"method": []}, "method is an empty sequence"),
        ({"alpha0": 0}, r"alpha0 = 0 is outside \(0, 1\]"),
        ({"alpha0": 1.01}, r"alpha0 = 1.01 is outside \(0, 1\]"),
        ({"alpha0": np.nan}, "alpha0 = nan is outside"),
        ({"alpha0": "0.5"}, "alpha0 = '0.5' is not a number"),
        ({"alpha0": True}, "alpha0 = True is not a number"),
        ({"alpha0": [0.1, 0.2]}, r"alpha0 = \[0.1, 0.2\] is not a number"),
        ({"method": ["hc"], "alpha0": [0.1, 0.2]}, "alpha0 has 2 values for 1 methods"),
        ({"kind": "pvalue"}, "kind = 'pvalue' is not one of"),
        ({"kind": "t"}, "kind = 't' needs df"),
        ({"kind": "chi2"}, "kind = 'chi2' needs df"),
        ({"kind": "chi2", "df": -1}, "df = -1 is outside"),
        ({"kind": "t", "df": np.nan}, "df = nan is outside"),
        ({"kind": "t", "df": P}, "df must be one number"),
        ({"df": 3}, "df = 3 applies to kind 't' or 'chi2', not 'p'"),
        ({"alternative": "less"}, "alternative = 'less' applies to kind 'z' or 't', not 'p'"),
        ({"kind": "z", "alternative": "two_sided"}, "alternative = 'two_sided' is not one of"),
        ({"axis": 1}, r"axis = 1 is not an axis of x, whose shape is \(4,\)"),
        ({"axis": (0,)}, r"axis = \(0,\) is not an axis"),
        ({"nan_policy": "ignore"}, "nan_policy = 'ignore' is not one of"),
        ({"workers": 0}, "workers = 0 is outside"),
        ({"workers": 1.5}, "workers = 1.5 is not a whole number"),
        ({"n_tests": 3}, "n_tests = 3 is fewer than the 4 values given"),
        ({"n_tests": 0}, "n_tests = 0 is outside"),
        ({"n_tests": 10.5}, "n_tests = 10.5 is not a whole number"),
        ({"n_tests": 10**13}, "n_tests = 10000000000000 is outside"),
    ],
)
def test_bad_options(function, options, message):
    function(P, alpha0=1)  # A remembered plan for 1 must not serve True.
    with pytest.raises((ValueError, TypeError), match=message):
        function(P, **options)


@every_function
@pytest.mark.parametrize("x", [[0.1], np.array([0.1]), [[0.1], [0.2]], [0.1, np.nan]])
def test_hc2008_needs_two_values(function, x):
    with pytest.raises(ValueError, match="at least 2 values, and n = 1"):
        function(x, "hc2008", nan_policy="omit")


@every_function
@pytest.mark.parametrize("value", [0.5, np.float16(0.5), 1])
def test_a_result_too_large_for_memory_is_refused_at_once(function, value):
    with pytest.raises(MemoryError, match=r"needs [\d,.]+ GB, and this machine has"):
        function(np.broadcast_to(value, (10**12, 4)))


def test_a_sample_too_long_is_refused_at_once():
    with pytest.raises(ValueError, match="4,294,967,296 values, and the limit is"):
        statistic(np.broadcast_to(0.5, 2**32))


@pytest.mark.parametrize("name", ["n_tests", "alpha0"])
def test_an_integer_beyond_any_double_is_named(name):
    with pytest.raises(ValueError, match=f"{name} is beyond the range"):
        statistic([0.1, 0.2], **{name: 10**400})
