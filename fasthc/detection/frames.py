"""What pandas objects need before they are read as arrays. Nothing here imports pandas."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FEW_ROWS = 16  # So few are converted sooner than their columns' types are listed.


def as_ndarray(x: Any, kinds: str) -> NDArray[Any]:
    """Do as `np.asanyarray` does, but give doubles, not objects, for a DataFrame of mixed `kinds`."""
    if not (hasattr(x, "columns") and hasattr(x, "axes")):
        return np.asanyarray(x)
    if len(x) < FEW_ROWS and (values := x.to_numpy()).dtype != object:
        return values
    types = x.dtypes.tolist()
    if not types or (isinstance(types[0], np.dtype) and types.count(types[0]) == len(types)):
        return x.to_numpy()
    types = set(types)
    plain = all(isinstance(each, np.dtype) and each.kind != "b" for each in types)
    numeric = all(each.kind in kinds for each in types)
    return x.to_numpy(np.float64, na_value=np.nan) if numeric and not plain else x.to_numpy()


def check_paired(x: Any, axis: Any, **others: Any) -> None:
    """Refuse pandas objects that have the labels of an axis of `x` in another order.

    pandas would pair them by label and NumPy by position, and either may be meant.
    """
    if not hasattr(x, "axes") or (axis := -1 if x.ndim == 1 else axis) not in range(-x.ndim, x.ndim):
        return
    for name, other in others.items():
        ours = x.axes[axis]
        theirs = other.axes[0] if hasattr(other, "axes") else ours
        alike = len(ours) == len(theirs) and ours.nlevels == theirs.nlevels
        if alike and not ours.equals(theirs) and ours[0] in theirs and ours.isin(theirs).all():
            raise ValueError(
                f"{name} has the index of the data in another order; reindex it to pair them by "
                f"label, or pass {name}.to_numpy() to pair them by position"
            )
