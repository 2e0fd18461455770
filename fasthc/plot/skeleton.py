"""The skeleton of a set of features, before and after ordering."""

from typing import Any

import numpy as np

from .canvas import BLUE, axes_for
lazy from ..blocks import Skeleton

PANEL_POINTS = 200.0  # About the side of a panel.


def skeleton(result: Skeleton, axes: Any = None) -> list[Any]:
    """Draw a dot for each edge of `fasthc.blocks.find_skeleton`'s result, in two panels.

    The first has the features in the order of the data, the second in Cuthill-McKee order.
    `axes` is a pair of Axes.
    """
    if not isinstance(result, Skeleton):
        raise TypeError(
            f"result is a {type(result).__name__}, not the Skeleton that find_skeleton returns"
        )
    axes = axes_for(axes, 2, (3.4, 3.8))
    edges, count = result.graph.tocoo(), len(result.order)
    places = {"As given": np.arange(count), "Ordered": np.argsort(result.order)}
    dots = {"marker": "s", "markersize": max(PANEL_POINTS / count, 0.6), "markeredgewidth": 0}
    for panel, (title, place) in zip(axes, places.items(), strict=True):
        panel.plot(place[edges.col], place[edges.row], linestyle="", color=BLUE, rasterized=True, **dots)
        panel.set(title=title, xlabel="feature", aspect="equal")
        panel.set(xlim=(-0.5, count - 0.5), ylim=(count - 0.5, -0.5))
    axes[0].set_ylabel("feature")
    return axes
