"""Sets of scores, given by a label for each score or by the indices of each set."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels.transforms import first_repeat, order_by_code
from .scores import mask_of

Indices = NDArray[np.int64]


class Groups(NamedTuple):
    """Sets in the order of their labels. Each is a run of the scores, once those are put in `order`."""

    labels: NDArray[Any]
    starts: Indices
    lengths: Indices
    order: Indices | None  # None if the scores need no reordering.

    def members(self, group: int) -> Indices:
        """Return the positions of one set's scores."""
        start, stop = self.starts[group], self.starts[group] + self.lengths[group]
        return np.arange(start, stop) if self.order is None else self.order[start:stop]


def check_labels(groups: Any, length: int, name: str) -> NDArray[Any]:
    """Return a label for each of `length` scores, as an array."""
    try:
        labels = np.asarray(groups)
    except ValueError as error:
        raise ValueError(f"{name} is ragged; pass sets as a mapping from label to indices") from error
    if labels.dtype.kind == "U" and not isinstance(groups, np.ndarray):
        labels = np.asarray(groups, dtype=object)  # Or NaN and numbers would become text.
    if labels.shape != (length,):
        raise ValueError(
            f"{name} has shape {labels.shape}; it needs one label for each of {length} values"
        )
    if (mask := mask_of(groups)) is not None:
        raise ValueError(f"{name}[{mask.argmax()}] = masked is not a label")
    return labels


def check_groups(groups: Any, length: int, name: str = "groups") -> Groups:
    """Lay out the sets among `length` scores."""
    if isinstance(groups, Mapping):
        return _from_indices(groups, length, name)
    labels = check_labels(groups, length, name)
    if labels.dtype.kind in "iuUS":  # Labels that come in runs need no hashing.
        starts = np.flatnonzero(labels[1:] != labels[:-1]) + 1
        if len(starts) < length // 2 or (labels[1:] >= labels[:-1]).all():
            starts = np.concatenate([[0], starts])
            names, first = np.unique(labels[starts], return_index=True)
            if len(names) == len(starts):
                return Groups(names, starts[first], np.diff(starts, append=length)[first], None)
    return _from_scattered(labels, name)


def label_range(labels: NDArray[Any]) -> range:
    """Return the range of integer labels if a table over it is small, or an empty one."""
    if labels.dtype.kind not in "iu":
        return range(0)
    low, high = int(labels.min()), int(labels.max())
    return range(low, high + 1) if high - low < 2 * len(labels) and high < 2**62 else range(0)


def _from_scattered(labels: NDArray[Any], name: str) -> Groups:
    if span := label_range(labels):
        codes, names = labels.astype(np.int64), np.arange(span.start, span.stop)
        codes -= span.start
    else:
        import pandas as pd

        codes, names = pd.factorize(labels.astype(labels.dtype.newbyteorder("="), copy=False), sort=True)
        if codes.min() < 0:
            raise ValueError(f"{name}[{codes.argmin()}] = {labels[codes.argmin()]} is not a label")
    lengths = np.bincount(codes)
    starts, order = np.cumsum(lengths) - lengths, np.empty(len(codes), np.int64)
    order_by_code(codes, starts.copy(), order)
    used = lengths > 0
    return Groups(np.asarray(names)[used], starts[used], lengths[used], order)


def _from_indices(groups: Mapping[Any, Any], length: int, name: str) -> Groups:
    if not groups:
        raise ValueError(f"{name} is empty")
    try:
        names = sorted(groups)
    except TypeError as error:
        raise TypeError(f"the labels of {name} cannot be sorted: {error}") from error
    sets = [_as_indices(groups[label], f"{name}[{label!r}]") for label in names]
    lengths = np.array([len(members) for members in sets])
    starts, order = np.cumsum(lengths) - lengths, np.concatenate(sets, dtype=np.int64, casting="unsafe")
    outside = order.size and order.view(np.uint64).max() >= length
    if outside:
        first = int(np.argmax(order.view(np.uint64) >= length))
    else:  # A score counted twice would pass for two independent ones.
        first = first_repeat(order, starts, lengths, np.zeros(length, np.int64))
    if first >= 0:
        label = names[np.searchsorted(starts, first, side="right") - 1]
        fault = f", outside 0 to {length - 1}" if outside else " twice"
        raise ValueError(f"{name}[{label!r}] holds the index {order[first]}{fault}")
    plain = all(isinstance(label, int | float | np.number) for label in names)
    return Groups(np.array(names) if plain else np.fromiter(names, object), starts, lengths, order)


def _as_indices(members: Any, name: str) -> NDArray[Any]:
    indices = np.asarray(sorted(members) if isinstance(members, set | frozenset) else members)
    if indices.ndim != 1 or (indices.size and indices.dtype.kind not in "iu"):
        raise TypeError(f"{name} is not a sequence of integer indices")
    return indices
