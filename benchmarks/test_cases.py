"""The cases under pytest-benchmark, to compare commits: ``python -m pytest benchmarks -k statistic``."""

import pytest

from benchmarks.cases import TOPICS, load

CASES = {f"{topic}: {case.call} / {case.against}": case for topic in TOPICS for case in load(topic)}


@pytest.mark.parametrize("side", ["fasthc", "comparator"])
@pytest.mark.parametrize("name", CASES)
def test_speed(benchmark, name, side):
    call = CASES[name].build()[side == "comparator"]
    call()  # Compiles the kernels.
    benchmark.group = name
    benchmark(call)
