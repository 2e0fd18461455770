"""Find the cells of a text table, and copy out those that are wanted."""
# ruff: noqa: SIM109  # Kernels have no `in`.

from typing import Annotated, NamedTuple

import numpy as np
from numpy import int64, uint8, uint64
from numpy.typing import NDArray

from .compiler import Array, Ints, OutFloats, OutInts, inline, kernel
from .draws import count_ones

Bits = Annotated[NDArray[np.uint64], Array("uint64", 1, readonly=True)]
Bytes = Annotated[NDArray[np.uint8], Array("uint8", 1, readonly=True)]
OutBytes = Annotated[NDArray[np.uint8], Array("uint8", 1, readonly=False)]

TAB, LF, CR, SPACE, QUOTE = b'\t\n\r "'
COMMA, MINUS, POINT, ZERO, UPPER_E, LOWER_E = b",-.0Ee"
BLANK, WHOLE, RAGGED = range(3)  # The kinds of row. A whole one may have empty cells to spare.
ONE = uint64(1)


class Cuts(NamedTuple):
    """Where a text's rows and cells lie."""

    heads: OutInts  # Each row's first byte that is not white space, and then the last row's end.
    kinds: OutBytes
    starts: OutInts  # The wanted cells of each whole row in turn, with no white space around them.
    stops: OutInts
    fences: OutInts  # Scratch for `split_row`: two places more than a row has cells.


@kernel
def mark_bytes(text: Bytes, separator: uint8, out: OutBytes) -> None:
    """Flag the bytes that may end a cell, and quotes. As a separator, a space stands for tabs too."""
    other = uint8(TAB) if separator == SPACE else separator
    for i in range(len(text)):
        byte = text[i]
        # GCC does not vectorise an "or" of tests against constants.
        fixed = (byte == uint8(LF)) ^ (byte == uint8(CR)) ^ (byte == uint8(QUOTE))
        out[i] = fixed | (byte == separator) | (byte == other)


@inline
def after_spaces(text: Bytes, start: int, stop: int) -> int:
    """Return the first place from `start` that holds no white space, or else `stop`."""
    while start < stop and text[uint64(start)] <= SPACE:
        start += 1
    return start


@inline
def is_blank(text: Bytes, start: int, stop: int, separator: int, quote: int) -> bool:
    """Tell whether a stretch holds only white space, `separator` and `quote`."""
    while start < stop:
        byte = text[uint64(start)]
        if byte > SPACE and byte != separator and byte != quote:
            return False
        start += 1
    return True


@inline
def split_row(text: Bytes, marks: Bits, start: int, separator: int, fences: OutInts) -> tuple[int, int]:
    """Write the places just outside a row's first cells. Return its number of cells and its last byte.

    That is −1 if a quote stays open. Marks are taken 64 at a time from the row's own start, so
    that every row branches alike.
    """
    spare, plain = uint64(len(fences) - 1), separator if separator != SPACE else -1
    cells, fences[0], last, closed = uint64(0), start - 1, start - 1, -2
    while start < len(text):
        word, shift = uint64(start >> 6), uint64(start & 63)
        bits = (marks[word] >> shift) | ((marks[word + ONE] << ONE) << (uint64(63) - shift))
        while bits:
            at = start + count_ones(~bits & (bits - ONE))
            bits &= bits - ONE
            byte = int64(text[uint64(at)])
            if byte == plain:
                cells, last = cells + ONE, at
                fences[min(cells, spare)] = at
            elif byte == QUOTE:  # It opens only at the start of a cell, or as the second of a pair.
                if at == closed + 1 or after_spaces(text, last + 1, at) == at:
                    closed = at + 1
                    while closed < len(text) and text[uint64(closed)] != QUOTE:
                        closed += 1
                    start, bits = closed + 1 - 64, uint64(0)
            else:
                cells, last = cells + uint64(separator != SPACE or at > last + 1), at
                fences[min(cells, spare)] = at
                if byte == LF or byte == CR:
                    return int(cells), at + int(byte == CR and text[uint64(at + 1)] == LF)
        start += 64
    return 0, -1


@kernel
def cut_rows(text: Bytes, marks: Bits, separator: int, columns: Ints, cuts: Cuts) -> tuple[int, int]:
    """Split a text that ends in LF, given a bit for each of `mark_bytes`'s flags and a word to spare.

    Return the numbers of rows and of wanted cells. They stop short of a row that leaves a quote open.
    """
    fences, width = cuts.fences, len(cuts.fences) - 2
    quote = QUOTE if width > 1 else 0  # A lone "" is how an empty cell differs from a blank row.
    row = found = start = 0
    while start < len(text):
        cells, end = split_row(text, marks, start, separator, fences)
        if end < 0:
            break
        head = after_spaces(text, start, fences[uint64(min(cells, 1))])
        kind = RAGGED
        if is_blank(text, head, end, separator, quote):
            kind = BLANK
        elif cells >= width and is_blank(text, fences[uint64(width)], end, separator, QUOTE):
            kind = WHOLE
            for j in range(len(columns)):
                stop = fences[uint64(columns[j] + 1)]
                start = after_spaces(text, fences[uint64(columns[j])] + 1, stop)
                while stop > start and text[uint64(stop - 1)] <= SPACE:
                    stop -= 1
                cuts.starts[uint64(found)], cuts.stops[uint64(found)] = start, stop
                found += 1
        cuts.heads[uint64(row)], cuts.kinds[uint64(row)] = head, kind
        row, start = row + 1, end + 1
    cuts.heads[row] = start
    return row, found


@kernel
def join_cells(text: Bytes, starts: Ints, stops: Ints, end: int, out: OutBytes) -> int:
    """Copy each stretch, followed by the byte `end`. Return the size of them all."""
    size = 0
    for i in range(len(starts)):
        start, length = starts[i], stops[i] - starts[i]
        for j in range(length):
            out[uint64(size + j)] = text[uint64(start + j)]
        out[uint64(size + length)] = end
        size += length + 1
    return size


@kernel
def split_sizes(text: Bytes, starts: Ints, stops: Ints, wholes: OutFloats, powers: OutFloats) -> None:
    """Write the size of each well-formed number as whole × 10^power, which cannot underflow."""
    for i in range(len(starts)):
        whole = power = exponent = 0.0
        fraction = sign = 0.0  # Until the decimal mark, and until the exponent.
        for place in range(starts[i], stops[i]):
            byte = int64(text[uint64(place)])
            if byte == POINT or byte == COMMA:
                fraction = 1.0
            elif byte == LOWER_E or byte == UPPER_E:
                sign = 1.0
            elif byte == MINUS or byte > 127:  # A typographic one.
                sign = -abs(sign)
            elif byte < ZERO:
                continue
            elif sign != 0.0:
                exponent = 10.0 * exponent + float(byte - ZERO)
            elif whole < 1e17:
                whole, power = 10.0 * whole + float(byte - ZERO), power - fraction
            else:
                power += 1.0 - fraction
        wholes[i], powers[i] = whole, power + sign * exponent
