import numpy as np
import pytest
from awkward import correlated_blocks
from matplotlib.figure import Figure

from fasthc import plot
from fasthc.blocks import find_skeleton


def test_ordering_brings_the_edges_to_the_diagonal():
    skeleton = find_skeleton(*correlated_blocks(100, 12, 5, 0.8)[:2], rng=0)
    given = Figure().subplots(1, 2)
    assert plot.skeleton(skeleton, given) == list(given)
    before, after = (panel.lines[0].get_xydata().astype(int) for panel in given)
    assert len(before) == skeleton.graph.nnz and skeleton.graph.toarray()[*before.T].all()
    assert np.array_equal(skeleton.order[after], before) and np.ptp(after, axis=1).max() == 4


def test_wrong_types_are_named():
    with pytest.raises(TypeError, match="result is a ndarray, not the Skeleton"):
        plot.skeleton(np.arange(4))
    with pytest.raises(TypeError, match="Axes, not on a str"):
        plot.regions("out.png")
