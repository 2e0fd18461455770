import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal

import fasthc


def test_a_curve_for_each_value_of_the_other_parameters():
    diagram = fasthc.classification_diagram(100, alpha0=[0.3, 0.1], grid=([0.4], 3), replicates=5)
    ax = fasthc.plot.sweep(diagram, "r", Figure().subplots())
    assert [line.get_label() for line in ax.lines] == ["hc2008, α0 = 0.3", "hc2008, α0 = 0.1"]
    assert_array_equal(ax.lines[1].get_data(), [diagram.r, diagram.error[1, 0]])
    ax = fasthc.plot.sweep(diagram, "alpha0", Figure().subplots(), quantity="n_selected")
    assert len(ax.lines) == 3 and ax.get_title() == "β = 0.4"
    assert_array_equal(ax.lines[2].get_data(), [[0.1, 0.3], diagram.n_selected[::-1, 0, 2]])


def test_errors():
    diagram = fasthc.classification_diagram(100, grid=6, replicates=1)
    with pytest.raises(ValueError, match="along = 'theta'"):
        fasthc.plot.sweep(diagram, "theta")
    with pytest.raises(ValueError, match="36 curves"):
        fasthc.plot.sweep(diagram, "alpha0")


def test_every_statistic_has_its_curve_and_its_name():
    def _mine(p):
        return -p[0]

    diagram = fasthc.phase_diagram(50, [_mine, _mine], grid=([0.6], 3), replicates=40, rng=0)
    legend = fasthc.plot.sweep(diagram, "r", Figure().subplots()).get_legend()
    assert [text.get_text().strip() for text in legend.get_texts()] == ["_mine #1", "_mine #2"]
