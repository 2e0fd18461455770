"""What every map over sparsity β and strength r shares: its grid, its fields and its file."""

import dataclasses
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy import pandas as pd

from .._checks import check_count, check_memory, check_numbers
from ..jobs import store

CONTENT = "phase diagram"
SYMBOLS = {"alpha0": "α0", "sigma": "σ", "theta": "θ"}
Floats = NDArray[np.float64]


class Axis(NamedTuple):
    """The range of β or r in one region."""

    low: float
    high: float
    ends: str  # As for `check_numbers`.
    shown_to: float | None = None  # Where a grid given by its size ends, if before `high`.


def check_grid(grid: Any, beta: Axis, r: Axis, cell_bytes: float) -> tuple[Floats, Floats]:
    """Return β and r from one size, or from a pair of which each is a size or the values."""
    parts = list(grid) if isinstance(grid, list | tuple) or np.ndim(grid) else [grid, grid]
    if len(parts) != 2:
        raise ValueError(f"grid has {len(parts)} parts; give a size, or a pair (beta, r)")
    if any(isinstance(part, float) and not part.is_integer() for part in parts):
        raise ValueError(f"grid = {grid} needs a size or a list for each axis, as in ([0.6], [0.3])")
    sizes = [np.size(part) if np.ndim(part) else check_count("grid", part) for part in parts]
    check_memory(f"a grid of {sizes[0]} × {sizes[1]} cells", cell_bytes * sizes[0] * sizes[1])
    return _check_axis("beta", parts[0], beta), _check_axis("r", parts[1], r)


def _check_axis(name: str, given: Any, axis: Axis) -> Floats:
    if not np.ndim(given):  # The centres of equal cells, which avoids the open ends.
        width = (axis.shown_to or axis.high) - axis.low
        return axis.low + width * (np.arange(int(given)) + 0.5) / int(given)
    if np.ndim(given) > 1 or not len(given):
        raise ValueError(f"the grid's {name} has shape {np.shape(given)}; give a non-empty vector")
    return check_numbers(f"the grid's {name}", given, *axis[:3])


@dataclass(frozen=True, eq=False, kw_only=True)
class ErrorMap:
    """An error rate in each cell: ``error[i, j]`` is at ``beta[i]`` and ``r[j]``.

    A sequence of methods adds a leading axis. A subclass's fields are exactly those of its file.
    """

    problem: ClassVar[str]  # Tells a subclass's files from the others'.

    method: str | tuple[str, ...]
    alpha0: float | tuple[float, ...]
    replicates: int | None = None
    seed: int
    beta: Floats = dataclasses.field(repr=False)
    r: Floats = dataclasses.field(repr=False)
    error: Floats = dataclasses.field(repr=False)
    standard_error: Floats = dataclasses.field(repr=False)

    def boundary(self, beta: ArrayLike) -> Any:
        """Return the r at which the error changes from ½ to 0 in the limit; NaN if none is known."""
        return np.full(np.shape(beta), np.nan)[()]

    def _names(self) -> list[str]:
        """Return each method's name, with its place among them if neither that nor α0 is its own."""
        pairs = [*np.broadcast(np.atleast_1d(self.method), self.alpha0)]
        return [
            f"{pair[0]} #{place}" if pairs.count(pair) > 1 else str(pair[0])
            for place, pair in enumerate(pairs, 1)
        ]

    @property
    def labels(self) -> list[str]:
        """A name for each method's map, with its α0 where the methods alone would repeat."""
        names = self._names()
        if len(set(names)) == len(names):
            return names
        return [f"{name}, α0 = {a:g}" for name, a in np.broadcast(names, self.alpha0)]

    @property
    def caption(self) -> str:
        """The parameters that all the maps share, in one line."""
        shared = [
            f"{SYMBOLS.get(name, name)} = {value:{'' if isinstance(value, str) else ',.13g'}}"
            for name, value in self.fields().items()
            if isinstance(value, str | numbers.Real) and name not in ("method", "replicates", "seed")
        ]
        return ", ".join([*shared, f"{self.replicates:,} replicates" if self.replicates else "exact"])

    def fields(self) -> dict[str, Any]:
        """Return every field by name."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def maps(self) -> dict[str, Floats]:
        """Return the fields that have a value for each method and cell."""
        return {name: x for name, x in self.fields().items() if np.shape(x) == self.error.shape}

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> Self:
        """Return the map with these fields, as `fields` gives them or as a file holds them."""
        known = {f.name: fields[f.name] for f in dataclasses.fields(cls) if f.name in fields}
        for name in ("method", "alpha0"):
            if np.ndim(known[name]):
                known[name] = tuple(np.asarray(known[name]).tolist())
        return cls(**known)

    def save(self, path: store.FilePath) -> None:
        """Write the map to an .npz file, which `fasthc.load_diagram` reads."""
        store.check_writable(path)
        store.write(path, CONTENT, {"problem": self.problem, **self.fields()})

    def to_frame(self) -> Any:
        """Return a pandas DataFrame with one row for each method and cell."""
        keys = {
            "method": np.reshape(self._names(), (-1, 1, 1)),
            "alpha0": np.reshape(self.alpha0, (-1, 1, 1)),
            "beta": self.beta[:, None],
            "r": self.r,
        }
        maps = self.maps()
        columns = np.broadcast_arrays(*keys.values(), *maps.values())
        return pd.DataFrame({name: x.ravel() for name, x in zip(keys | maps, columns, strict=True)})
