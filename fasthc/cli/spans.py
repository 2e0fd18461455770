"""Cells as stretches of a text's bytes, so that a million of them make no million strings."""

import csv
import io
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..kernels.lines import Cuts, cut_rows, join_cells, mark_bytes
from .cells import BARE

CACHED = 2**16  # Bytes marked at a time, so that their flags stay in the cache.


class Spans(NamedTuple):
    """Stretches of a text, in an array of any shape."""

    text: NDArray[np.uint8]
    starts: NDArray[np.int64]
    stops: NDArray[np.int64]

    def take(self, index: Any) -> "Spans":
        """Return those that `index` picks."""
        return Spans(self.text, self.starts[index], self.stops[index])

    def joined(self, end: str = BARE, first: bytes = b"") -> bytes:
        """Return `first`, and then each stretch followed by `end`."""
        out = np.empty(len(self.text) + self.starts.size, np.uint8)
        size = join_cells(self.text, self.starts.ravel(), self.stops.ravel(), ord(end), out)
        return first + out[:size].data


class Split(NamedTuple):
    """A text, split as kernels/lines.py describes."""

    heads: NDArray[np.int64]
    kinds: NDArray[np.uint8]
    cells: Spans  # A row for each whole one.


def split_text(text: bytearray, separator: str, width: int, columns: Sequence[int]) -> Split:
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
    cells = Spans(octets, *spans[:, :found].reshape(2, -1, len(columns)))
    return Split(heads[: rows + 1], cuts.kinds[:rows].copy(), cells)


def distinct(cells: bytes | bytearray) -> tuple[NDArray[np.intp], list[str]]:
    """Return a code for each cell that ends in BARE, and the text of each code, by first appearance."""
    column = pd.read_csv(
        io.BytesIO(b"text" + BARE.encode() + cells),  # This cell keeps pandas from finding numbers.
        sep="\0",
        lineterminator=BARE,
        header=None,
        dtype="category",
        quoting=csv.QUOTE_NONE,
        na_filter=False,
        skip_blank_lines=False,
        low_memory=False,
    )[0]
    codes, names = column.iloc[1:].factorize()
    return codes, names.tolist()
