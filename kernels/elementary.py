"""The exponential, the logarithm and Mills's ratio, to a few units in the last place.

They have no branch and call no library, so a loop around them vectorises and both back ends give
the same bits. tools/fit_coefficients.py prints the tables.
"""

from math import log, sqrt

from numpy import array

from .compiler import Floats, bits_to_float, float_to_bits, inline

EXP = array([
    2.4968634510158692e-08, 2.7631150345069725e-07, 2.7557707189401323e-06, 2.480149027665786e-05,
    0.00019841269331216614, 0.001388888894674575, 0.008333333333612424, 0.04166666666651607,
    0.16666666666666055, 0.5000000000000012, 1.0, 1.0,
])  # fmt: skip
ATANH = array([
    0.07400140304719786, 0.07656811016112311, 0.09091790515939081, 0.11111099124330673,
    0.14285714372822983, 0.19999999999699516, 0.33333333333333687, 1.0,
])  # fmt: skip
MILLS_TOP = array([
    0.0, 6.528694122364369e-07, 1.9206889341456834e-05, 0.0002798866170910927, 0.0026192976166890185,
    0.01728227247025403, 0.08359579530168242, 0.29960224057298873, 0.7860714386379823,
    1.4503909537619617, 1.7133371765491874, 1.0,
])  # fmt: skip
MILLS_BOTTOM = array([
    8.182504641767876e-07, 2.4072265945502273e-05, 0.00035160410450983887, 0.003306874998781541,
    0.02200926576472486, 0.1080064502915321, 0.3964624501017444, 1.08364137964012, 2.1534177697612154,
    2.9540560067476656, 2.511221737352054, 1.0,
])  # fmt: skip

SQRT_HALF, LOG_2 = sqrt(0.5), log(2.0)
LOG_2_HEAD, LOG_2_REST = 0.6931471803691238, 1.9082149292705877e-10  # Multiples of the head are exact.
ROUNDER = 1.5 * 2.0**52  # Adding it rounds to an integer, which then stands in the low bits.
ROUNDER_BITS, SQRT_HALF_BITS = float_to_bits(ROUNDER), float_to_bits(SQRT_HALF)


@inline
def polynomial(c: Floats, x: float) -> float:
    """Evaluate 8 or 12 coefficients, highest power first, by Estrin's scheme.

    A loop here would keep the loop around it from vectorising.
    """
    x2 = x * x
    x4 = x2 * x2
    total = ((c[0] * x + c[1]) * x2 + (c[2] * x + c[3])) * x4
    total += (c[4] * x + c[5]) * x2 + (c[6] * x + c[7])
    if len(c) > 8:
        total = total * x4 + ((c[8] * x + c[9]) * x2 + (c[10] * x + c[11]))
    return total


@inline
def split_decay(x: float) -> tuple[float, float]:
    """Return a rest within ±½·log 2 and a power of 2, such that e⁻ˣ·2⁶⁴ = exp(rest)·power."""
    x = 750.0 if x > 750.0 else x
    rounded = ROUNDER - x * (1.0 / LOG_2)
    octaves = rounded - ROUNDER
    rest = (-x - octaves * LOG_2_HEAD) - octaves * LOG_2_REST
    return rest, bits_to_float((float_to_bits(rounded) - ROUNDER_BITS + 1023 + 64) << 52)


@inline
def decay(x: float) -> float:
    """Return e⁻ˣ for x ≥ −600."""
    rest, power = split_decay(x)
    return polynomial(EXP, rest) * power * (1.0 / 2.0**64)  # Two factors reach the subnormal numbers.


@inline
def logarithm(x: float) -> float:
    """Return log x, for x that is positive, finite and not subnormal."""
    octaves = (float_to_bits(x) - SQRT_HALF_BITS) >> 52
    fraction = bits_to_float(float_to_bits(x) - (octaves << 52))  # From √½ to √2.
    v = (fraction - 1.0) / (fraction + 1.0)
    return (bits_to_float(ROUNDER_BITS + octaves) - ROUNDER) * LOG_2 + 2.0 * v * polynomial(ATANH, v * v)


@inline
def log_one_plus(x: float) -> float:
    """Return log(1 + x) for finite x > −1. The second term restores what the sum rounds away."""
    return logarithm(1.0 + x) + (x - ((1.0 + x) - 1.0) if abs(x) < 0.5 else 0.0)


@inline
def mills(z: float) -> float:
    """Return P(|N(0, 1)| > z)·exp(z²/2) for z ≥ 0. Past 10²⁰ it is lost beside that factor."""
    z = 1e20 if z > 1e20 else z
    return polynomial(MILLS_TOP, z) / polynomial(MILLS_BOTTOM, z)
