"""What pandas objects need before they are read as arrays. Nothing here imports pandas."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FEW_ROWS = 16  # So few are converted sooner than their columns' types are listed.


def as_ndarray(x: Any, kinds: str) -> NDArray[Any]:
    """Do as `np.asanyarray` does, but give doubles, not objects, for a DataFrame of mixed `kinds`."""
    if not (hasattr(x, "columns") and hasattr(x, "axes")):
        return np.asanyarray(x)
    if len(x) < FEW_ROWS:
        with np.errstate(invalid="ignore"):  # pandas casts a missing category to an integer.
            if (values := x.to_numpy()).dtype.kind == "f":
                return values
    types = x.dtypes.tolist()
    if not types or (isinstance(types[0], np.dtype) and types.count(types[0]) == len(types)):
        return x.to_numpy()
    types = set(types)
    plain = all(isinstance(each, np.dtype) and each.kind != "b" for each in types)
    held = (each.categories.dtype if hasattr(each, "categories") else each for each in types)
    numeric = all(each.kind in kinds for each in held)
    return x.to_numpy(np.float64, na_value=np.nan) if numeric and not plain else x.to_numpy()


def index_of(x: Any, axis: Any) -> Any:
    """Return the labels along an axis of a Series or a DataFrame, or else None."""
    if not hasattr(x, "axes") or (axis := 0 if x.ndim == 1 else axis) not in range(-x.ndim, x.ndim):
        return None
    return x.axes[axis]


def check_paired(index: Any, **others: Any) -> None:
    """Refuse pandas objects that have the labels of `index` in another order.

    pandas would pair them by label and NumPy by position, and either may be meant.
    """
    for name, other in others.items() if index is not None else ():
        if hasattr(other, "axes") and _reordered(index, other.axes[0]):
            raise ValueError(
                f"{name} has the index of the data in another order; reindex it to pair them by "
                f"label, or pass {name}.to_numpy() to pair them by position"
            )


def _reordered(ours: Any, theirs: Any) -> bool:
    forms = [(len(each), each.nlevels, each.dtype.kind in "iuf") for each in (ours, theirs)]
    if forms[0] != forms[1] or ours.equals(theirs):
        return False
    # To `equals`, nullable integers differ from plain ones.
    return (
        ours.isin(theirs).all()
        and theirs.isin(ours).all()
        and not ours.astype(object).equals(theirs.astype(object))
    )
