"""Find the cells of a text table, and read those that are wanted."""
# ruff: noqa: SIM109  # Kernels have no `in`.

from typing import Annotated, NamedTuple

import numpy as np
from numpy import int64, uint64
from numpy.typing import NDArray

from .compiler import Array, OutFloats, OutInts, inline, kernel
from .draws import count_ones
from .numerals import UNREAD, Bytes, Style, read_number

Bits = Annotated[NDArray[np.uint64], Array("uint64", 1, readonly=True)]
OutBytes = Annotated[NDArray[np.uint8], Array("uint8", 1, readonly=False)]

TAB, LF, CR, END, SPACE, QUOTE, HASH, UPPER_A, UPPER_Z = b'\t\n\r\x1f "#AZ'
# The kinds of row. From DATA on they are whole, perhaps with empty cells to spare, and are read.
# ODD and DOUBTFUL ones are left for a closer look.
BLANK, REMARK, ODD, DATA, DOUBTFUL = range(5)
ONE = uint64(1)


class Plan(NamedTuple):
    """What to read, and how."""

    separator: int  # A space stands for any run of spaces and tabs.
    named: bool  # Whether the first column is among the texts, so that a name may start with #.
    numbers: OutInts  # Columns.
    texts: OutInts


class Found(NamedTuple):
    """What a text holds."""

    heads: OutInts  # Each row's first byte, and then the last row's end.
    kinds: OutBytes
    values: OutFloats  # The two results of `read_number`, for the numbers of each whole row in turn.
    states: OutBytes
    labels: OutBytes  # Their texts, each followed by END.
    fences: OutInts  # Scratch for `split_row`: two places more than a row has cells.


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
def split_row(text: Bytes, marks: Bits, start: int, gap: int, fences: OutInts) -> tuple[int, int, int]:
    """Write the places just outside a row's first cells, which the separator `gap` parts.

    Return their number; the row's last byte, or −1 if a quote stays open; and the separators within
    quotes, or −1 unless a line ends there too. Marks are taken 64 at a time from the row's own
    start, so that every row branches alike.
    """
    spare, plain = uint64(len(fences) - 1), gap if gap != SPACE else -1
    cells, fences[0], last, closed = uint64(0), start - 1, start - 1, -2
    hidden, broken = 0, False
    while start < len(text):
        word, shift = uint64(start >> 6), uint64(start & 63)
        bits = (marks[word] >> shift) | ((marks[word + ONE] << ONE) << (uint64(63) - shift))
        while bits:
            at = start + count_ones(~bits & (bits - ONE))
            bits &= bits - ONE
            byte = int64(text[uint64(at)])
            if byte == plain and closed < len(text):
                cells, last = cells + ONE, at
                fences[min(cells, spare)] = at
            elif byte == QUOTE:  # It opens only at the start of a cell, or as the second of a pair.
                if closed == len(text):
                    closed = at
                elif at == closed + 1 or after_spaces(text, last + 1, at) == at:
                    closed = len(text)
            elif closed == len(text):
                hidden += int(byte == gap or byte == TAB)
                broken = broken or byte == LF or byte == CR
            elif byte == LF or byte == CR or (gap == SPACE and (byte == SPACE or byte == TAB)):
                cells, last = cells + uint64(gap != SPACE or at > last + 1), at
                fences[min(cells, spare)] = at
                if byte == LF or byte == CR:
                    at += int(byte == CR and text[uint64(at + 1)] == LF)
                    return int(cells), at, hidden if broken else -1
        start += 64
    return 0, -1, -1


@inline
def trimmed(text: Bytes, before: int, stop: int) -> tuple[int, int]:
    """Return the start and stop of what lies between two places, with no white space around it."""
    start = after_spaces(text, before + 1, stop)
    while stop > start and text[uint64(stop - 1)] <= SPACE:
        stop -= 1
    return start, stop


@kernel
def read_rows(text: Bytes, marks: Bits, plan: Plan, style: Style, found: Found) -> tuple[int, int, int]:
    """Read a text that ends in LF, given a bit for each separator and each byte up to QUOTE.

    Return the numbers of rows, values and bytes of labels. They stop short of a row that leaves a
    quote open. `marks` has a word to spare.
    """
    fences, width, separator = found.fences, len(found.fences) - 2, plan.separator
    quote = QUOTE if width > 1 else 0  # A lone "" is how an empty cell differs from a blank row.
    row = count = size = start = 0
    while start < len(text):
        cells, end, hidden = split_row(text, marks, start, separator, fences)
        if end < 0:
            break
        head = after_spaces(text, start, fences[uint64(min(cells, 1))])
        whole = cells >= width and is_blank(text, fences[uint64(width)], end, separator, QUOTE)
        kind = DATA if whole else ODD
        doubt = hidden >= width - 1  # Stray quotes may have joined two rows.
        if text[uint64(head)] == HASH:
            second = text[uint64(head + 1)]  # A capital may start a spreadsheet's error.
            doubt = hidden >= 0 or (second >= UPPER_A and second <= UPPER_Z)
            kind = kind if doubt or (whole and plan.named) else REMARK
        elif not doubt and is_blank(text, head, end, separator, quote):
            kind = BLANK
        if kind == DATA:
            for j in range(len(plan.numbers)):
                column = uint64(plan.numbers[j])
                first, stop = trimmed(text, fences[column], fences[column + ONE])
                if text[uint64(first)] == QUOTE and text[uint64(stop - 1)] == QUOTE:
                    first, stop = trimmed(text, first, stop - 1)
                value, state = read_number(text, first, stop, style)
                found.values[uint64(count)], found.states[uint64(count)] = value, state
                count, doubt = count + 1, doubt | (state == UNREAD)
            for j in range(len(plan.texts)):
                column = uint64(plan.texts[j])
                first, stop = trimmed(text, fences[column], fences[column + ONE])
                for i in range(stop - first):
                    found.labels[uint64(size + i)] = text[uint64(first + i)]
                found.labels[uint64(size + stop - first)] = END
                size += stop - first + 1
            kind = DOUBTFUL if doubt else DATA
        found.heads[uint64(row)], found.kinds[uint64(row)] = start, kind
        row, start = row + 1, end + 1
    found.heads[row] = start
    return row, count, size
