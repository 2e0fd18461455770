"""Check a correlation matrix."""

from .compiler import Floats, Matrix, kernel

ROUNDING = 1e-3  # How far a correlation may be from its mirror image, or a diagonal one from 1.
SOUND, OUT_OF_RANGE, ASYMMETRIC, NOT_ONE = range(4)


@kernel
def first_flaw(matrix: Matrix, z: Floats) -> tuple[int, int]:
    """Return what is wrong with a correlation matrix, and where. Skip the scores that are NaN in `z`."""
    for i in range(len(z)):
        for j in range(len(z) if z[i] == z[i] else 0):
            value, flaw = float(matrix[i, j]), SOUND
            if not abs(value) <= 1.0 + ROUNDING:
                flaw = OUT_OF_RANGE
            elif abs(value - float(matrix[j, i])) > ROUNDING:
                flaw = ASYMMETRIC
            elif i == j and value < 1.0 - ROUNDING:
                flaw = NOT_ONE
            if flaw != SOUND and z[j] == z[j]:
                return flaw, i * len(z) + j
    return SOUND, 0
