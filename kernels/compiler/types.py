"""The kernels' type vocabulary, read by mypy, Numba and Cython alike."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Array(NamedTuple):
    """A C-contiguous array of one or two dimensions; ``"floating"`` means float32 or float64."""

    dtype: str
    ndim: int
    readonly: bool


Vector = Annotated[NDArray[np.floating[Any]], Array("floating", 1, readonly=True)]
Matrix = Annotated[NDArray[np.floating[Any]], Array("floating", 2, readonly=True)]
OutVector = Annotated[NDArray[np.floating[Any]], Array("floating", 1, readonly=False)]
Floats = Annotated[NDArray[np.float64], Array("float64", 1, readonly=True)]
Ints = Annotated[NDArray[np.int64], Array("int64", 1, readonly=True)]
OutFloats = Annotated[NDArray[np.float64], Array("float64", 1, readonly=False)]
OutInts = Annotated[NDArray[np.int64], Array("int64", 1, readonly=False)]
OutMatrix = Annotated[NDArray[np.float64], Array("float64", 2, readonly=False)]

NUMBERS = ("float64", "float32", "int64", "int32", "uint64", "uint32", "uint16", "uint8")
SCALARS = {float: "float64", int: "int64", bool: "boolean"} | {getattr(np, n): n for n in NUMBERS}

# An array, the name of a scalar type, or a NamedTuple class whose fields are such things.
Kind = Array | str | type


def is_record(value: Any) -> bool:
    """Tell whether `value` is a NamedTuple class."""
    return isinstance(value, type) and issubclass(value, tuple)


def describe(hint: Any, floating: str) -> Kind:
    """Return what an annotation means when ``"floating"`` stands for the dtype `floating`."""
    if hasattr(hint, "__metadata__"):
        array = hint.__metadata__[0]
        return array._replace(dtype=floating) if array.dtype == "floating" else array
    return hint if is_record(hint) else SCALARS[hint]


def members(owner: Any, floating: str = "floating") -> dict[str, Kind]:
    """Describe each parameter of a function, or each field of a record."""
    hints = owner.__annotations__
    return {name: describe(hint, floating) for name, hint in hints.items() if name != "return"}


def floating_position(function: Callable[..., Any]) -> int | None:
    """Return the position of the argument whose dtype picks the float32 or float64 version."""
    for position, kind in enumerate(members(function).values()):
        if isinstance(kind, Array) and kind.dtype == "floating":
            return position
    return None


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Have both compilers always inline `function`, so that a loop around it can be optimised."""
    function.__dict__["inline"] = True
    return function


@inline
def float_to_bits(x: float) -> int:
    """Reinterpret a double as a signed integer."""
    return np.float64(x).view(np.int64)  # type: ignore[return-value]


@inline
def bits_to_float(bits: int) -> float:
    """Reinterpret a signed integer as a double."""
    return np.int64(bits).view(np.float64)


@inline
def shift_down(x: np.int32, bits: np.int32) -> np.int32:
    """Return ``x >> bits``. Numba's operator would widen a vector's lanes to 64 bits and back."""
    return np.right_shift(x, bits)


@inline
def plainly(x: float) -> float:
    """Return `x`, with 0 for −0. Wrap in this a choice that may store back what was just read.

    LLVM would make that a masked store, which AMD's processors before Zen 4 take far longer over.
    """
    return x + 0.0
