"""One source, two compilers: what a kernel's module needs to declare its functions."""

from .backend import backend_name, has_simd, kernel, unchecked
from .types import (
    Array,
    Floats,
    Ints,
    Matrix,
    OutFloats,
    OutInts,
    OutMatrix,
    OutVector,
    Vector,
    bits_to_float,
    float_to_bits,
    inline,
    plainly,
    shift_down,
)

__all__ = [
    "Array",
    "Floats",
    "Ints",
    "Matrix",
    "OutFloats",
    "OutInts",
    "OutMatrix",
    "OutVector",
    "Vector",
    "backend_name",
    "bits_to_float",
    "float_to_bits",
    "has_simd",
    "inline",
    "kernel",
    "plainly",
    "shift_down",
    "unchecked",
]
