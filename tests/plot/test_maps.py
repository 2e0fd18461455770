import dataclasses

import numpy as np
import pytest

import fasthc
from fasthc import boundaries, plot

plt = pytest.importorskip("matplotlib.pyplot")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def diagram():
    return fasthc.phase_diagram(100, ["hc", "ks"], grid=([0.9, 0.6, 0.75], [0.2, 0.8]), sigma=1.2)


def test_a_map_has_beta_across_and_its_boundary(diagram):
    ax = plot.error_map(diagram, method="ks", quantity="type_ii")
    assert np.array_equal(ax.collections[0].get_array(), diagram.type_ii[1, [1, 2, 0]].T)
    beta, r = ax.lines[0].get_data()
    assert r == pytest.approx(boundaries.sparse(beta, 1.2))
    assert (ax.get_title(), ax.get_xlabel()) == ("ks", "sparsity β")
    assert ax.figure.axes[-1].get_ylabel() == "type II error"


def test_maps_side_by_side_share_one_scale(diagram):
    dense = fasthc.phase_diagram(100, region="dense", grid=1, alternative="two-sided")
    axes = plot.error_maps([diagram, dense])
    assert [ax.get_title() for ax in axes] == ["hc", "ks", "hc"]
    assert len({ax.collections[0].get_clim() for ax in axes}) == 1
    assert [len(ax.lines) for ax in axes] == [1, 1, 0]  # The dense boundary is for one-sided p-values.


def test_a_users_name_stays_text(diagram):
    ax = plot.error_map(dataclasses.replace(diagram, method=(r"$\no{$", "ks")), method=0)
    ax.figure.draw_without_rendering()
    assert ax.get_title() == r"$\no{$"


def test_each_region_is_filled_where_it_lies():
    for patch in plot.regions().collections:
        for point in [(0.75, 0.1), (0.75, 0.5), (0.75, 1), (0.75, 3), (0.3, 0.2)]:
            inside = patch.get_paths()[0].contains_point(point)
            assert inside == (patch.get_label() == boundaries.region(*point))


def test_bad_input(diagram):
    with pytest.raises(ValueError, match="method = None is not one of 'hc', 'ks'"):
        plot.error_map(diagram)
    with pytest.raises(ValueError, match="quantity = 'power'"):
        plot.error_maps(diagram, quantity="power")
    with pytest.raises(TypeError, match="diagram is a ndarray"):
        plot.error_map(diagram.error)
