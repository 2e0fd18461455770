"""Sets of scores, given by a label for each score or by the indices of each set."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from .._checks import check_memory
from ..kernels.compiler import unchecked
from ..kernels.sets import code_range, count_codes, first_fault, order_by_code, sort_by_code
from .scores import Scores, mask_of

Indices = NDArray[np.int64]
FEW_LABELS = 1024  # So few are sorted sooner than hashed; a quarter as many, than counted.


class Codes(NamedTuple):
    """An integer label for each score, and where the scores of each from `lowest` up belong."""

    values: Indices
    lowest: int
    starts: Indices


@dataclass
class Groups:
    """Sets in the order of their labels. Each is a run of the scores, once those are put in `order`."""

    labels: NDArray[Any]
    starts: Indices
    lengths: Indices
    layout: Indices | Codes | None  # The order, or what it is made from if it is ever needed.

    @functools.cached_property
    def order(self) -> Indices | None:
        """The positions of the scores, set by set; None if they need no reordering."""
        if not isinstance(self.layout, Codes):
            return self.layout
        codes, lowest, starts = self.layout
        order = np.empty(len(codes), np.int64)
        order_by_code(codes, lowest, starts.copy(), order)
        return order

    def arranged(self, samples: Scores) -> Scores:
        """Return the scores in `order` along the last axis."""
        if isinstance(self.layout, Codes) and samples.ndim == 1:
            (codes, lowest, starts), out = self.layout, np.empty(len(samples))
            sort_by_code(np.ascontiguousarray(samples), codes, lowest, starts.copy(), out)
            return out
        if self.order is None or self.order.size == 0:
            return samples
        check_memory("gathering the sets", samples.nbytes / samples.shape[-1] * self.order.size)
        return samples.take(self.order, axis=-1)

    def members(self, group: int) -> Indices:
        """Return the positions of one set's scores."""
        start, stop = self.starts[group], self.starts[group] + self.lengths[group]
        return np.arange(start, stop) if self.order is None else self.order[start:stop]


def equal_runs(length: int, size: int) -> tuple[Indices, Indices]:
    """Return the starts and the lengths of consecutive sets of `size`; the last may be short."""
    starts = np.arange(0, length, size, dtype=np.int64)
    return starts, np.minimum(size, length - starts)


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
    # As objects, pandas' categories and strings would take far longer.
    native = hasattr(groups, "factorize") and groups.dtype.kind == "O" and groups.shape == (length,)
    labels = groups if native else check_labels(groups, length, name)
    few = length <= (FEW_LABELS if labels.dtype.kind in "fUS" else FEW_LABELS // 4)
    sets = _from_sorting(labels) if few and not native else None
    sets = sets or _from_runs(labels) or _from_codes(labels) or _from_hashing(labels, name)
    if sets.labels.dtype.kind in "iu" and sets.labels.itemsize < 8:  # As counting gives them.
        sets.labels = sets.labels.astype(np.int64)
    return sets


def as_codes(labels: NDArray[Any]) -> tuple[Indices, int, int] | None:
    """Return integer labels as the kernels take them, and their `code_range`, if that is small."""
    if labels.dtype.kind not in "iu":
        return None
    codes = labels.astype(np.int64, order="C", copy=not labels.flags.aligned)
    lowest, size = unchecked(code_range, "float64")(codes)
    return (codes, lowest, size) if size and (lowest >= 0 or labels.dtype.kind == "i") else None


def _from_sorting(labels: NDArray[Any]) -> Groups | None:
    """Lay out numbers or text, unless a label is missing."""
    if labels.dtype.kind not in "biufUS" and set(map(type, labels.tolist())) != {str}:
        return None
    order, edges = labels.argsort(kind="stable"), np.empty(len(labels) + 1, bool)
    ordered = labels[order]
    if ordered[-1] != ordered[-1]:
        return None
    edges[0], edges[1:-1], edges[-1] = True, ordered[1:] != ordered[:-1], True
    ends = edges.nonzero()[0]
    starts = ends[:-1]
    return Groups(ordered[starts], starts, ends[1:] - starts, order)


def _from_runs(labels: NDArray[Any]) -> Groups | None:
    """Lay out labels that come in one run each, if they do."""
    if labels.dtype.kind not in "iuUS":
        return None
    glance = [labels[:2048]] if len(labels) > 1 << 14 else []  # It spares scattered labels a pass.
    for part in (*glance, labels):
        starts = np.concatenate([[0], np.flatnonzero(part[1:] != part[:-1]) + 1])
        if len(starts) > max(len(part) // 2, 2048) and (part[1:] < part[:-1]).any():
            return None  # Sorting so many would be slower than counting them.
        names, first = np.unique(part[starts], return_index=True)
        if len(names) < len(starts):
            return None
    return Groups(names, starts[first], np.diff(starts, append=len(labels))[first], None)


def _from_codes(labels: NDArray[Any]) -> Groups | None:
    """Lay out integers by counting, if their range is small."""
    if (found := as_codes(labels)) is None:
        return None
    codes, lowest, size = found
    count_codes(codes, lowest, lengths := np.zeros(size, np.int64))
    starts, used = lengths.cumsum() - lengths, lengths.nonzero()[0]
    return Groups(used + lowest, starts[used], lengths[used], Codes(codes, lowest, starts))


def _from_hashing(labels: Any, name: str) -> Groups:
    if labels.dtype.kind in "US" and len(np.unique(labels[:256])) <= 16:
        names = np.unique(labels)  # pandas would first make an object of each.
        return replace(check_groups(names.searchsorted(labels), len(labels)), labels=names)
    if isinstance(labels, np.ndarray):
        labels = labels.astype(
            object if labels.dtype.kind == "T" else labels.dtype.newbyteorder("="), copy=False
        )
    codes, names = pd.factorize(labels)
    if codes.min() < 0:
        raise ValueError(
            f"{name}[{codes.argmin()}] = {np.asarray(labels)[codes.argmin()]} is not a label"
        )
    sets, (ranks, names) = check_groups(codes, len(codes)), pd.factorize(np.asarray(names), sort=True)
    first = np.argsort(ranks)
    return replace(sets, labels=names, starts=sets.starts[first], lengths=sets.lengths[first])


def _from_indices(groups: Mapping[Any, Any], length: int, name: str) -> Groups:
    if not groups:
        raise ValueError(f"{name} is empty")
    try:
        names = sorted(groups)
    except TypeError as error:
        raise TypeError(f"the labels of {name} cannot be sorted: {error}") from error
    sets = [_members(groups[label], name, label) for label in names]
    lengths = np.array([len(members) for members in sets])
    starts, order = np.cumsum(lengths) - lengths, np.concatenate(sets, dtype=np.int64, casting="unsafe")
    # A score counted twice would pass for two independent ones.
    first = first_fault(order, starts, lengths, length, np.zeros(length // 64 + 1, np.int64))
    if first >= 0:
        label = names[np.searchsorted(starts, first, side="right") - 1]
        fault = " twice" if 0 <= order[first] < length else f", outside 0 to {length - 1}"
        raise ValueError(f"{name}[{label!r}] holds the index {order[first]}{fault}")
    plain = all(issubclass(kind, int | float | np.number) for kind in set(map(type, names)))
    return Groups(np.array(names) if plain else np.fromiter(names, object), starts, lengths, order)


def _members(members: Any, name: str, label: Any) -> NDArray[Any]:
    indices = np.asarray(sorted(members) if isinstance(members, (set, frozenset)) else members)
    if indices.ndim != 1 or (indices.size and indices.dtype.kind not in "iu"):
        raise TypeError(f"{name}[{label!r}] is not a sequence of integer indices")
    return indices
