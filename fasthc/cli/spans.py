"""Cells as stretches of a text's bytes, so that a million of them make no million strings."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels.lines import GROUP, Cuts, cut_rows, join_cells, mark_bytes, number_cells

CACHED = 2**16  # Bytes marked at a time, so that their flags stay in the cache.


class Spans(NamedTuple):
    """Stretches of a text, in an array of any shape."""

    text: NDArray[np.uint8]
    starts: NDArray[np.int64]
    stops: NDArray[np.int64]

    def take(self, index: Any) -> "Spans":
        """Return those that `index` picks."""
        return Spans(self.text, self.starts[index], self.stops[index])

    def joined(self, end: str = "\0", first: bytes = b"") -> bytes:
        """Return `first`, and then each stretch followed by `end`."""
        out = np.empty(len(self.text) + self.starts.size, np.uint8)
        size = join_cells(self.text, self.starts.ravel(), self.stops.ravel(), ord(end), out)
        return first + out[:size].data


class Rows(NamedTuple):
    """A text, split as kernels/lines.py describes."""

    heads: NDArray[np.int64]
    kinds: NDArray[np.uint8]
    cells: Spans | None  # A row for each whole one. None if the row after `kinds` leaves a quote open.


def split_text(text: bytearray, separator: str, width: int, columns: Sequence[int]) -> Rows:
    """Find the rows of a text that ends a line, and the cells `columns` of those that have `width`."""
    octets, marks = np.frombuffer(text, np.uint8), np.zeros(len(text) // 64 + 2, np.uint64)
    flags, packed = np.empty(CACHED, np.uint8), marks.view(np.uint8)
    for i in range(0, len(text), CACHED):
        part = octets[i : i + CACHED]
        mark_bytes(part, np.uint8(ord(separator)), flags)
        bits = np.packbits(flags[: len(part)], bitorder="little")
        packed[i // 8 : i // 8 + len(bits)] = bits
    most = int(np.bitwise_count(marks).sum())
    spans = np.empty((2, most // width * len(columns)), np.int64)
    heads, fences = np.empty(most + 1, np.int64), np.empty(width + 2, np.int64)
    cuts = Cuts(heads, np.empty(most, np.uint8), spans[0], spans[1], fences)
    rows, found = cut_rows(octets, marks, ord(separator), np.array(columns, np.int64), cuts)
    cells = Spans(octets, *spans[:, :found].reshape(2, -1, len(columns))) if found >= 0 else None
    return Rows(heads[: rows + 1], cuts.kinds[:rows].copy(), cells)


def distinct(cells: bytes | bytearray, count: int) -> tuple[NDArray[np.int64], list[str]]:
    """Return a code for each of `count` cells that end in NUL, and the text of each code."""
    octets, codes = np.frombuffer(cells, np.uint8), np.empty(count, np.int64)
    copies, size, bits = np.empty_like(octets), -1, 8
    while size < 0:
        bits += 2
        size = number_cells(
            octets, bits, np.zeros(2 << bits, np.int64), copies, np.zeros(2 * GROUP, np.int64), codes
        )
    return codes, str(copies[:size].data, "utf-8", "replace").split("\0")[:-1]
