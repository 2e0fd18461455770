"""Read a batch of a text table: sort out its rows, and have pandas parse the wanted cells alone."""

import io
import math
import re
import sys
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..kernels.lines import QUOTE, RAGGED, WHOLE, split_sizes
from .cells import BARE, COMMENT, MISSING, plain_number, split_row, unquoted
from .header import Layout
from .spans import Spans, distinct, split_text

TINY = sys.float_info.min
DIGITS = 17  # All that pandas 2 reads of a number, leading zeros included.
FIRST = b"0\n"  # A line that settles a column's width and type for pandas.
MARK = 9  # Bytes that tell a comment from a spreadsheet's error.


class RowError(Exception):
    """A fault in a batch: its row there, its column or None, and what is wrong."""


class Batch(NamedTuple):
    """What is kept of some rows."""

    kept: NDArray[np.bool_]  # Which of them are data.
    values: NDArray[np.float64]
    labels: list[bytes]  # For each column of text, its cells, which end in BARE.
    underflows: dict[int, float]  # By row of data, the logs of values too small for a double.
    comments: int
    last: str  # The last row of data, if there is one.
    rest: bytearray  # An unfinished row, whose quoted cell runs past the text's end.


def read_batch(
    layout: Layout, numbers: Sequence[int], texts: Sequence[int], small: bool, text: bytearray
) -> Batch:
    """Read the columns `numbers` and `texts`. With `small`, a lone number stays accurate near 0."""
    rows, count = Rows(layout, text, [*numbers, *texts]), len(numbers)
    rows.skip_comments(named=0 in texts)
    rows.check_ragged()
    column = rows.cells.take(np.s_[:, :count]).joined("\n", FIRST)
    if layout.names[numbers[0]].encode() in column and rows.skip_headers(numbers[0]):
        column = rows.cells.take(np.s_[:, :count]).joined("\n", FIRST)
    cells = rows.cells.take(np.s_[:, :count])
    try:
        values = _parsed(column, layout.decimal).reshape(cells.starts.shape)
    except ValueError:
        values = _spelled_out(cells, layout.decimal, np.flatnonzero(rows.kept), numbers)
    underflows = _refine(cells.take(np.s_[:, 0]), values[:, 0]) if small else {}
    labels = [rows.cells.take(np.s_[:, count + i]).joined() for i in range(len(texts))]
    last = rows.line(len(rows.kept) - 1 - int(rows.kept[::-1].argmax())) if len(values) else ""
    return Batch(rows.kept, values, labels, underflows, rows.comments, last, rows.rest)


class Rows:
    """The rows of a text. Those that are `kept` have their wanted `cells` in a row each."""

    def __init__(self, layout: Layout, text: bytearray, columns: Sequence[int]) -> None:
        self._layout, self._text, self.comments = layout, text, 0
        self._heads, kinds, cells = split_text(text, layout.separator, len(layout.names), columns)
        self.cells, self.kept, self._ragged = cells, kinds == WHOLE, kinds == RAGGED
        self.rest = text[self._heads[-1] :]

    def line(self, row: int) -> str:
        """Return a row's text."""
        return self._text[self._heads[row] : self._heads[row + 1]].decode().rstrip(" \r\n")

    def skip_comments(self, named: bool) -> None:
        """Skip the rows that start with #, unless they are whole and `named` by their first cell."""
        if b"#" not in self._text:
            return
        hashed = self.cells.text[self._heads[:-1]] == ord("#")
        rows = np.flatnonzero(hashed & self._ragged if named else hashed)
        starts = self._heads[rows]
        marks = Spans(self.cells.text, starts, np.minimum(starts + MARK, self._heads[rows + 1]))
        # A mark may end within a character.
        codes, spellings = distinct(re.sub(rb"[\x80-\xff]", b"?", marks.joined()))
        rows = rows[np.array([COMMENT.match(each) is not None for each in spellings], bool)[codes]]
        if b'"' in self._text:
            self._check_lines(rows)
        self.comments += len(rows)
        self._skip(rows)

    def check_ragged(self) -> None:
        """Refuse a row of another width, unless it is blank, a header or a comment."""
        for row in np.flatnonzero(self._ragged).tolist():
            cells, names = split_row(self.line(row), self._layout.separator), self._layout.names
            if cells and COMMENT.match(cells[0]):  # In quotes.
                self.comments += 1
            elif any(cells) and not self._is_header(row):
                found = f"{len(cells)} cell{'s' * (len(cells) > 1)} for {len(names)} columns"
                raise RowError(row, None, f"{found}: {self.line(row)[:40]!r}")

    def skip_headers(self, column: int) -> bool:
        """Skip the headers of joined files, given the first wanted column. Return whether any came."""
        (text, starts, stops), name = self.cells.take(np.s_[:, 0]), self._layout.names[column].encode()
        quotes = text[starts] == QUOTE
        alike = (stops - starts - 2 * quotes == len(name)) & np.isin(text[starts + quotes], [*name[:1]])
        rows = list(filter(self._is_header, np.flatnonzero(self.kept)[alike].tolist()))
        self._skip(rows)
        return bool(rows)

    def _check_lines(self, comments: NDArray[np.int64]) -> None:
        """Refuse a comment whose open quote has swallowed the next rows."""
        lines = Spans(self.cells.text, self._heads[comments], self._heads[comments + 1]).joined()
        if max(lines.count(b"\n"), lines.count(b"\r")) > len(comments):
            row = next(row for row in comments.tolist() if len(self.line(row).encode().splitlines()) > 1)
            raise RowError(row, None, "a quotation mark in this comment is not closed on its line")

    def _is_header(self, row: int) -> bool:
        cells = split_row(self.line(row).lstrip("#"), self._layout.separator)
        return [*filter(None, cells)] == [*filter(None, self._layout.names)]

    def _skip(self, rows: NDArray[np.int64] | list[int]) -> None:
        whole = self.kept.copy()
        self.kept[rows] = self._ragged[rows] = False
        if whole[rows].any():
            self.cells = self.cells.take(np.flatnonzero(self.kept[whole]))


def _parsed(column: bytes, decimal: str) -> NDArray[np.float64]:
    """Return the numbers after `FIRST`. All go as one column, since pandas pays for each."""
    frame = pd.read_csv(
        io.BytesIO(column if column.isascii() else column.replace("−".encode(), b"-")),
        sep=BARE,
        decimal=decimal,
        header=None,
        dtype=float,
        na_values=MISSING,
        keep_default_na=False,
        skip_blank_lines=False,
    )
    return frame.to_numpy(copy=True)[1:]


def _spelled_out(
    cells: Spans, decimal: str, rows: NDArray[np.int64], columns: Sequence[int]
) -> NDArray[np.float64]:
    """Read each distinct cell in Python, which takes more spellings and can name a fault."""
    codes, spellings = distinct(cells.joined())
    values = np.empty(len(spellings))
    for code, spelling in enumerate(spellings):
        try:
            values[code] = float(plain_number(unquoted(spelling), decimal))
        except ValueError as error:
            row, column = divmod(int(np.argmax(codes == code)), len(columns))
            raise RowError(int(rows[row]), columns[column], str(error)) from None
    return values[codes].reshape(cells.starts.shape)


def _refine(cells: Spans, values: NDArray[np.float64]) -> dict[int, float]:
    """Read again the values that may have lost their digits. Return the logs of those that underflow."""
    rows = np.flatnonzero(values < 1e-7)
    long = cells.stops[rows] - cells.starts[rows] > DIGITS
    rows = rows[np.isfinite(values[rows]) & (long | (values[rows] > -TINY) & (values[rows] < TINY))]
    if not len(rows):
        return {}
    parsed, (wholes, powers) = values[rows], np.empty((2, len(rows)))
    split_sizes(*cells.take(rows), wholes, powers)
    negative, positive = np.signbit(parsed) & (wholes > 0), ~np.signbit(parsed) & (wholes > 0)
    values[rows[negative]] = np.minimum(parsed[negative], -math.ulp(0.0))
    rows, parsed, wholes, powers = rows[positive], parsed[positive], wholes[positive], powers[positive]
    sizes = wholes * 1e-18 * 10 ** (powers + 18)
    values[rows] = np.where(np.abs(sizes - parsed) > 1e-14 * sizes, sizes, parsed)
    lost = sizes < TINY
    logs = np.log(wholes[lost]) + powers[lost] * math.log(10)
    return dict(zip(rows[lost].tolist(), logs.tolist(), strict=True))
