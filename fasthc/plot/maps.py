"""Pictures of the plane of sparsity β and strength r."""

import re
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import boundaries
from .._checks import check_choice, check_count, import_extra
from ..jobs.store import FilePath
from ..phase.maps import ErrorMap, Floats
from .canvas import axes_for, panels, write_figure

PANEL = (3.7, 3.6)
NAMES = {"type_i": "type I error", "type_ii": "type II error", "n_selected": "features selected"}


def error_map(
    diagram: ErrorMap, ax: Any = None, *, method: str | int | None = None, quantity: str = "error"
) -> Any:
    """Draw one map with its theoretical boundary and a colour bar.

    `method` picks a map of several, by name or position. `quantity` names another of the diagram's
    maps, such as ``"type_ii"`` or ``"standard_error"``.
    """
    maps = _maps_of(diagram, quantity)
    if isinstance(method, str) or (method is None and len(maps) > 1):
        method = diagram.labels.index(check_choice("method", method, diagram.labels))
    chosen = maps[check_count("method", method or 0, 0, len(maps) - 1)]
    return _draw([chosen], ax, quantity)[0]


def error_maps(
    diagrams: ErrorMap | Sequence[ErrorMap], axes: Any = None, *, quantity: str = "error"
) -> list[Any]:
    """Draw every method's map of one or more diagrams side by side, on one colour scale."""
    several = diagrams if isinstance(diagrams, Sequence) else [diagrams]
    if not several:
        raise ValueError("diagrams is empty")
    return _draw([each for diagram in several for each in _maps_of(diagram, quantity)], axes, quantity)


def write_maps(path: FilePath, diagram: ErrorMap) -> None:
    """Save a picture of every method's map, under the diagram's caption."""

    def draw(figure: Any) -> None:
        error_maps(diagram, panels(figure, len(diagram.labels), (4.6, 4.6)))
        unbroken = re.sub("(?<!,) ", "\N{NO-BREAK SPACE}", diagram.caption)  # Lines end at commas.
        caption = textwrap.fill(unbroken, 60 * min(len(diagram.labels), 2), break_on_hyphens=False)
        figure.suptitle(caption, fontsize="small", parse_math=False)

    write_figure(path, draw)


def check_quantity(diagram: Any, quantity: Any) -> Floats:
    """Return the diagram's values of `quantity`."""
    if not isinstance(diagram, ErrorMap):
        raise TypeError(f"diagram is a {type(diagram).__name__}, not a phase or classification diagram")
    maps = diagram.maps()
    return maps[check_choice("quantity", quantity, maps)]


def label_of(quantity: str) -> str:
    """Return a quantity's name in words."""
    return NAMES.get(quantity, quantity.replace("_", " "))


def _maps_of(diagram: ErrorMap, quantity: str) -> list[tuple[ErrorMap, str, Floats]]:
    layers = check_quantity(diagram, quantity).reshape(-1, len(diagram.beta), len(diagram.r))
    return [(diagram, label, layer) for label, layer in zip(diagram.labels, layers, strict=True)]


def _draw(maps: list[tuple[ErrorMap, str, Floats]], given: Any, quantity: str) -> list[Any]:
    axes = axes_for(given, len(maps), PANEL)
    values = np.concatenate([layer.ravel() for _, _, layer in maps])
    values = values[np.isfinite(values)]
    low, high = values.min(initial=0), values.max(initial=0.5 if quantity == "error" else 0) or 1
    for ax, (diagram, label, layer) in zip(axes, maps, strict=True):
        (beta, rows), (r, columns) = (np.unique(x, return_index=True) for x in (diagram.beta, diagram.r))
        x, y = _edges(beta), _edges(r)
        cells = layer[np.ix_(rows, columns)].T
        mesh = ax.pcolormesh(x, y, cells, cmap="viridis", vmin=low, vmax=high, rasterized=True)
        _draw_boundary(ax, diagram, x)
        ax.set(xlim=x[[0, -1]], ylim=y[[0, -1]], xlabel="sparsity β", ylabel="signal parameter r")
        ax.set_title(label, parse_math=False)
    axes[0].figure.colorbar(mesh, ax=axes, label=label_of(quantity))
    return axes


def _edges(centres: Floats) -> Floats:
    if len(centres) == 1:
        return centres + np.array([-0.01, 0.01])
    middles = (centres[1:] + centres[:-1]) / 2
    return np.r_[2 * centres[0] - middles[0], middles, 2 * centres[-1] - middles[-1]]


def _draw_boundary(ax: Any, diagram: ErrorMap, edges: Floats) -> None:
    beta = np.linspace(max(edges[0], 0), min(edges[-1], 1), 400)
    curve = diagram.boundary(beta)
    if np.isfinite(curve).any():
        outline = import_extra("matplotlib.patheffects", "plot").withStroke(
            linewidth=3.2, foreground="k"
        )
        ax.plot(
            beta, curve, "w", linewidth=1.6, path_effects=[outline], label=f"{diagram.problem} boundary"
        )
        ax.legend(loc="upper left" if curve[0] < diagram.r.mean() else "lower left", fontsize="small")


def regions(ax: Any = None) -> Any:
    """Draw where sparse signals are undetectable, detectable and recoverable."""
    (ax,) = axes_for(ax, 1, (4.6, 4.4))
    beta, top = np.linspace(0, 1, 801), 4.5
    curves = [
        np.zeros_like(beta),
        boundaries.sparse(np.maximum(beta, 0.5)),
        boundaries.almost_full_recovery(beta),
        boundaries.exact_recovery(beta),
        np.full_like(beta, top),
    ]
    shades = ("#08519c", "#6baed6", "#c6dbef", "#f7fbff")  # One hue, so only lightness has to be seen.
    for name, shade, low, high in zip(boundaries.REGIONS, shades, curves, curves[1:], strict=False):
        ax.fill_between(beta, low, high, facecolor=shade, edgecolor="k", linewidth=0.8, label=name)
    ax.set(xlim=(0, 1), ylim=(0, top), xlabel="sparsity β", ylabel="signal parameter r")
    ax.legend(loc="upper right", reverse=True, fontsize="small")
    return ax
