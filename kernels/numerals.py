"""Read a written number, and keep the logarithm of one that is too small for a double."""

import sys
from math import inf, log, nan, ulp
from typing import Annotated, NamedTuple

import numpy as np
from numpy import int64, uint64
from numpy.typing import NDArray

from .compiler import Array, OutInts, bits_to_float, float_to_bits, inline, kernel

Bytes = Annotated[NDArray[np.uint8], Array("uint8", 1, readonly=True)]

PLUS, COMMA, MINUS, POINT, ZERO, NINE, UPPER_E, LOWER_E = b"+,-.09Ee"
LONG_MINUS, INF, LOWER_CASE = (int.from_bytes(word.encode()) for word in ("−", "inf", "   "))
TINY, LEAST, LOG_10 = sys.float_info.min, ulp(0.0), log(10.0)
FULL = 10**17  # A whole number that takes no more digits.
REACH = 350  # Beyond this power of ten, either way, every number is 0 or infinite.
LIFT = 2.0**200  # Keeps the powers of ten, and what is left of them after rounding, within doubles.
PLAIN, LOGGED, UNREAD = range(3)  # The states of a value: as written, its logarithm, or no plain number.


class Style(NamedTuple):
    """How numbers are written, and wanted."""

    decimal: int  # The usual mark.
    missing: OutInts  # The words for NaN, by `as_word`.
    small: bool  # Whether a positive value below TINY is to be LOGGED.


def _ten_to(power: int) -> tuple[float, float]:
    """Return 10^power, brought nearer to 1 by LIFT, as a double and what that leaves out."""
    top, bottom = (int(LIFT), 10**-power) if power < 0 else (10**power, int(LIFT))
    near_top, near_bottom = (top / bottom).as_integer_ratio()
    return top / bottom, (top * near_bottom - near_top * bottom) / (bottom * near_bottom)


EXACT = np.array([float(10**power) for power in range(23)])
TENS = np.ravel([_ten_to(power) for power in range(-REACH, REACH + 1)])


@inline
def times_ten_to(whole: int, power: int) -> float:
    """Return whole × 10^power, rounded once unless it underflows. Dekker's product gives 100 bits."""
    if power < -REACH:
        return 0.0
    if whole < 2**53 and uint64(-power) < uint64(len(EXACT)):  # Both are doubles.
        return float(whole) / EXACT[uint64(-power)]
    place = 2 * (min(power, REACH) + REACH)
    a, b = float(whole), TENS[uint64(place)]
    a1, b1 = bits_to_float(float_to_bits(a) >> 27 << 27), bits_to_float(float_to_bits(b) >> 27 << 27)
    error = (a1 * b1 - a * b) + a1 * (b - b1) + (a - a1) * b1 + (a - a1) * (b - b1)
    error += a * TENS[uint64(place + 1)] + float(whole - int(a)) * b
    return (a * b + error) * (1.0 / LIFT if power < 0 else LIFT)


@inline
def as_word(text: Bytes, start: int, stop: int) -> int:
    """Return `int.from_bytes` of up to 7 bytes, and −1 for more."""
    word = 0
    for at in range(start, min(stop, start + 7)):
        word = word << 8 | int(int64(text[uint64(at)]))
    return word if stop - start <= 7 else -1


@inline
def read_sign(text: Bytes, at: int, stop: int) -> tuple[int, int]:
    """Return the place after a sign, if there is one, and ±1."""
    byte = text[uint64(at)]
    if byte > 127 and as_word(text, at, min(at + 3, stop)) == LONG_MINUS:
        return at + 3, -1
    return at + int((byte == MINUS) | (byte == PLUS)), 1 - 2 * int(byte == MINUS)


@inline
def is_digit(text: Bytes, at: int) -> bool:
    """Tell whether a byte is one of 0 to 9."""
    return text[uint64(at)] >= ZERO and text[uint64(at)] <= NINE


@inline
def read_digits(text: Bytes, at: int, whole: int) -> tuple[int, int, int]:
    """Append digits to `whole`. Return the place after them, the number, and how many did not fit."""
    while is_digit(text, at) and whole < FULL:
        at, whole = at + 1, 10 * whole + int(int64(text[uint64(at)])) - ZERO
    end = at
    while is_digit(text, end):
        end += 1
    return end, whole, end - at


@kernel
@inline
def read_number(text: Bytes, start: int, stop: int, style: Style) -> tuple[float, int]:
    """Return the value of a cell, after which comes a byte that is no digit, and its state."""
    first, sign = read_sign(text, start, stop)
    at, whole, power = read_digits(text, first, 0)
    digits, mark = at - first, text[uint64(at)]
    if at < stop and ((mark == POINT) | (mark == COMMA)):
        end, whole, dropped = read_digits(text, at + 1, whole)
        if mark != style.decimal and end == stop and end - at == 4 and whole >= 1000:
            return nan, UNREAD  # It may stand for thousands.
        at, digits, power = end, end - first - 1, power - (end - at - 1 - dropped)
    if at < stop and ((text[uint64(at)] == LOWER_E) | (text[uint64(at)] == UPPER_E)):
        end, direction = read_sign(text, at + 1, stop)
        at, exponent, dropped = read_digits(text, end, 0)
        digits, power = min(digits, at - end), power + direction * exponent
    if at < stop or digits == 0:
        word = as_word(text, start, stop)
        for i in range(len(style.missing)):
            if style.missing[i] == word:
                return nan, PLAIN
        return sign * inf, PLAIN if (as_word(text, first, stop) | LOWER_CASE) == INF else UNREAD
    size = times_ten_to(whole, power)
    if size >= TINY or whole == 0:
        return sign * size, PLAIN
    if not style.small:  # A subnormal has been rounded twice.
        return nan, UNREAD
    if sign < 0:  # It must not pass for 0.
        return -max(size, LEAST), PLAIN
    return log(float(whole)) + power * LOG_10, LOGGED
