"""Where pictures go: new Axes, or a file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .._checks import import_extra
from ..jobs.store import FilePath, check_writable

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, VERMILION, GREY = "#0072B2", "#E69F00", "#D55E00", "#666666"


def axes_for(given: Any, count: int, size: tuple[float, float], columns: int = 3) -> list[Any]:
    """Return `count` Axes: those given, or new ones of `size` inches each."""
    if given is None:
        figure = import_extra("matplotlib.pyplot", "plot").figure(layout="constrained")
        return panels(figure, count, size, columns)
    axes = list(np.ravel(np.array(given, object)))
    for each in axes:
        if not isinstance(each, import_extra("matplotlib.axes", "plot").Axes):
            raise TypeError(
                f"this picture is drawn on Matplotlib's Axes, not on a {type(each).__name__}"
            )
    if len(axes) != count:
        raise ValueError(f"this picture takes {count} Axes, not {len(axes)}")
    return axes


def panels(figure: Any, count: int, size: tuple[float, float], columns: int = 3) -> list[Any]:
    """Size an empty figure for `count` Axes in even rows, and return them."""
    rows = -(-count // columns)
    columns = -(-count // rows)
    figure.set_size_inches(size[0] * columns + 0.7, size[1] * rows)
    return [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def check_figure_path(path: FilePath) -> None:
    """Raise now the error that `write_figure` would raise after the work."""
    formats = import_extra("matplotlib.backend_bases", "plot").FigureCanvasBase.get_supported_filetypes()
    if Path(path).suffix[1:].lower() not in formats:
        raise ValueError(f"{path} does not end in a picture format, such as .png, .pdf or .svg")
    check_writable(path)


def write_figure(
    path: FilePath, draw: Callable[[Any], object], size: tuple[float, float] | None = None
) -> None:
    """Call `draw` on an empty figure and save it. This needs no display."""
    figure = import_extra("matplotlib.figure", "plot").Figure(figsize=size, layout="constrained")
    draw(figure)
    try:
        figure.savefig(path, dpi=110)
    except RuntimeError as error:  # Such as .pgf without TeX.
        raise ValueError(f"{path} cannot be drawn: {error}") from error
