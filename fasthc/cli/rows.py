"""Parse a batch of a text table with pandas, and look again at the rows that need it."""

import csv
import io
import math
import re
import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..kernels.lines import measure_rows
from .cells import BLANK, COMMENT, MISSING, SPACES, plain_number, split_rows
from .header import Layout

IS_BLANK = np.isin(range(256), list(BLANK))
TOTAL = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)
TINY = sys.float_info.min
CACHED = 2**18  # Bytes compared at a time, so that the booleans stay in the cache.


class RowError(Exception):
    """A fault in a batch: its row there, its column or None, and what is wrong."""


class Batch:
    """The columns `numbers` and `texts` of whole rows; with `small`, tiny numbers stay accurate."""

    def __init__(
        self, layout: Layout, numbers: Sequence[int], texts: Sequence[int], small: bool, text: bytes
    ) -> None:
        self._layout, self._numbers, self._texts, self._small = layout, numbers, texts, small
        self.underflows: dict[int, float] = {}  # By row, the logs of values too small for a double.
        self.comments, self.ends_in_total = 0, False
        if len(layout.names) == 1 and b'"' in text:  # That is how a lone empty cell differs from no row.
            text = re.sub(rb'(?m)^""(?=\r?$)', b"NA", text)
        frame = self._parse(text)
        if frame is None and layout.header:  # Joined files repeat it. This spares reviewing every row.
            frame = self._parse(text := text.replace(b"\n" + layout.header, b"\n\n"))
        edges, widths = measure(text, layout.separator)
        if frame is not None and len(frame) == len(widths):
            self.values = frame[list(numbers)].to_numpy(float, copy=True)
            self.labels = [frame[column].to_numpy(object, copy=True) for column in texts]
            self.kept = widths == len(layout.names)
            rows = self._doubt(text, edges)
            self._review(rows, (text[edges[row] : edges[row + 1]] for row in rows))
        else:
            lines = text.splitlines(keepends=True)
            self.values = np.empty((len(lines), len(numbers)))
            self.labels = [np.empty(len(lines), object) for _ in texts]
            self.kept = np.zeros(len(lines), bool)
            self.kept = self.kept[: self._review(range(len(lines)), lines)]
        if np.count_nonzero(self.kept) < len(self.values):
            data = np.flatnonzero(self.kept)
            self.values, self.labels = self.values[data], [labels[data] for labels in self.labels]
            rows = np.searchsorted(data, list(self.underflows)).tolist()
            self.underflows = dict(zip(rows, self.underflows.values(), strict=True))

    def _parse(self, text: bytes) -> Any:
        """Return the wanted columns, or None if pandas refuses a cell."""
        separator = self._layout.separator
        dtypes = dict.fromkeys(self._numbers, float) | dict.fromkeys(self._texts, object)
        try:
            return pd.read_csv(
                io.BytesIO(text),
                sep=r"\s+" if separator == SPACES else separator,
                decimal=self._layout.decimal,
                header=None,
                usecols=list(dtypes),
                dtype=dtypes,
                na_values=dict.fromkeys(self._numbers, MISSING),
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=self._layout.padded,
                low_memory=len(self._layout.names) < 100,  # It is the quicker for narrow tables only.
            )
        except ValueError:
            return None

    def _doubt(self, text: bytes, edges: NDArray[np.int64]) -> list[int]:
        """Take out of `kept` the rows that pandas may have misread, and return all those not kept."""
        octets, first = np.frombuffer(text, np.uint8), self.values[:, 0]
        if b"#" in text:
            self.kept &= octets[edges[:-1]] != ord("#")
        if self._layout.separator != SPACES:  # A spreadsheet's blank row has all its separators.
            rows = np.flatnonzero(np.isnan(first))
            second = np.minimum(edges[rows] + 1, edges[rows + 1] - 1)
            self.kept[rows[IS_BLANK[octets[edges[rows]]] & IS_BLANK[octets[second]]]] = False
        if self._small:  # pandas 2 keeps 17 digits, and counts leading zeros among them.
            rows = np.flatnonzero(np.abs(first) < 1e-7)
            spans = zip(edges[rows].tolist(), edges[rows + 1].tolist(), strict=True)
            zeros = np.array([b"0000000" in text[start:end] for start, end in spans], bool)
            self.kept[rows[zeros | (np.abs(first[rows]) < TINY)]] = False
        self.kept[-1 - self.kept[::-1].argmax()] = False  # The last may be a total.
        return np.flatnonzero(~self.kept).tolist()

    def _review(self, rows: Sequence[int], lines: Iterable[bytes]) -> int:
        """Skip, refuse or read from its text each of these rows. Return how many the lines held."""
        names, separator, done = self._layout.names, self._layout.separator, 0
        try:
            for row, cells in zip(rows, split_rows(map(bytes.decode, lines), separator), strict=False):
                done += 1
                whole = len(cells) >= len(names) and not any(cells[len(names) :])
                if not any(cells) or cells == names[not names[0] :]:
                    continue
                if COMMENT.match(cells[0]) and not (whole and 0 in self._texts):
                    self.comments += 1
                elif whole:
                    self._keep(row, cells)
                else:
                    found = f"{len(cells)} cell{'s' * (len(cells) > 1)} for {len(names)} columns"
                    raise RowError(row, None, f"{found}: {separator.join(cells)[:40]!r}")
        except csv.Error:
            raise RowError(rows[done], None, "a quotation mark is not closed") from None
        return done

    def _keep(self, row: int, cells: list[str]) -> None:
        self.kept[row] = True
        self.ends_in_total = TOTAL.fullmatch(next(filter(None, cells))) is not None
        for labels, column in zip(self.labels, self._texts, strict=True):
            labels[row] = cells[column]
        for position, column in enumerate(self._numbers):
            try:
                number = plain_number(cells[column], self._layout.decimal)
            except ValueError as error:
                raise RowError(row, column, str(error)) from None
            self.values[row, position] = value = float(number)
            if self._small and abs(value) < TINY:
                digits, _, exponent = number.lower().partition("e")
                if Decimal(digits) < 0:
                    self.values[row, position] = min(value, -math.ulp(0.0))
                elif Decimal(digits) > 0:
                    log10 = float(Decimal(digits).log10()) + float(exponent or 0)
                    self.underflows[row] = log10 * math.log(10)


def measure(text: bytes, separator: str) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the rows' edges and numbers of cells: pandas pads or cuts a row in silence."""
    breaks, quotes = _bits(text, np.equal, "\n"), _bits(text if b'"' in text else b"", np.equal, '"')
    marks = _bits(text, np.greater if separator == SPACES else np.equal, separator)
    if separator == SPACES:  # Keep the first byte of each cell.
        marks &= ~(marks << 1 | np.insert(marks[:-1] >> 63, 0, 0))
    edges, counts = np.zeros((2, 1 + int(np.bitwise_count(breaks).sum())), np.int64)
    rows = measure_rows(breaks, marks, quotes, edges[1:], counts)
    return edges[: rows + 1], counts[:rows] + (separator != SPACES)


def _bits(text: bytes, compare: np.ufunc, character: str) -> NDArray[np.uint64]:
    octets, bits = np.frombuffer(text, np.uint8), np.zeros(-(-len(text) // 64), np.uint64)
    for i in range(0, len(text), CACHED):
        part = np.packbits(compare(octets[i : i + CACHED], ord(character)), bitorder="little")
        bits.view(np.uint8)[i // 8 :][: len(part)] = part
    return bits
