"""Curves along one parameter of a diagram."""

from typing import Any

from .._checks import check_choice
from ..phase.maps import ErrorMap
from .canvas import axes_for
from .maps import check_quantity, label_of

SYMBOLS = {"beta": "β", "r": "r", "alpha0": "α0"}
MOST_CURVES = 30


def sweep(diagram: ErrorMap, along: str, ax: Any = None, *, quantity: str = "error") -> Any:
    """Draw a diagram's `quantity` against ``"beta"``, ``"r"`` or ``"alpha0"``.

    There is a curve for each method and each value of the other two parameters.
    """
    check_quantity(diagram, quantity)
    check_choice("along", along, SYMBOLS)
    frame = diagram.to_frame().sort_values(along, kind="stable")
    others = [name for name in SYMBOLS if name != along]
    curves = frame.groupby(["method", *others], sort=False, dropna=False)
    if len(curves) > MOST_CURVES:
        raise ValueError(
            f"that is {len(curves):,} curves, and the limit is {MOST_CURVES}; use error_map"
        )
    (ax,) = axes_for(ax, 1, (4.4, 3.4))
    varies = {name: frame[name].nunique() > 1 for name in others}
    for (method, *values), curve in curves:
        words = [f"{SYMBOLS[k]} = {v:g}" for k, v in zip(others, values, strict=True) if varies[k]]
        shown = f" {method}" if method.startswith("_") else method  # Or the legend would skip it.
        ax.plot(curve[along], curve[quantity], label=", ".join([shown, *words]))
    fixed = [f"{SYMBOLS[name]} = {frame[name].iloc[0]:g}" for name in others if not varies[name]]
    ax.set(xlabel=SYMBOLS[along], ylabel=label_of(quantity), title=", ".join(fixed))
    for text in ax.legend(fontsize="small").get_texts():
        text.set_parse_math(False)
    return ax
