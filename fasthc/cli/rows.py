"""Read a batch of a text table: the plain rows by a kernel, and the others one by one."""

import re
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels.lines import BLANK, DATA, DOUBTFUL, ODD, QUOTE, REMARK, Found, Plan, read_rows
from ..kernels.numerals import LOGGED, PLAIN, POINT, UNREAD, Style, read_number
from .cells import BARE, COMMENT, MISSING, NUMBER, as_float, is_value, plain_number, split_row
from .header import Layout

STRAY = (
    "a lone quotation mark swallows what follows it; remove it, or write out what it stands for. "
    "If it opens a cell of several lines, put that cell on one line"
)
WORDS = np.array([int.from_bytes(word.encode()) for word in sorted(MISSING)], np.int64)


class RowError(Exception):
    """A fault in a batch: its row there, its column or None, and what is wrong."""


class Batch(NamedTuple):
    """What is kept of some rows."""

    kept: NDArray[np.bool_]  # Which of them are data.
    values: NDArray[np.float64]
    logged: NDArray[np.bool_]
    labels: list[bytes]  # The cells of text, row by row.
    comments: int
    last: str  # The last row of data, if there is one.
    rest: bytes  # An unfinished row, whose quoted cell runs past the text's end.


class Reader:
    """Reads the columns `numbers` and `texts` of any batch, as `Table.read` describes."""

    def __init__(
        self, layout: Layout, numbers: Sequence[int], texts: Sequence[int], small: bool
    ) -> None:
        self._names, self._separator, self._numbers = layout.names, layout.separator, numbers
        self._indent = " " if layout.separator == "\t" else None
        columns = (np.array(each, np.int64) for each in (numbers, texts))
        self._plan = Plan(ord(layout.separator), 0 in texts, *columns)
        self._style = Style(ord(layout.decimal), WORDS, small)

    def read(self, text: bytes) -> Batch:
        """Read a text that starts a row and ends a line."""
        heads, kinds, values, states, labels, _ = self._scan(text)
        whole = kinds >= DATA

        def line(row: int) -> str:
            return text[heads[row] : heads[row + 1]].decode().lstrip(self._indent).rstrip(" \r\n")

        if NUMBER.fullmatch(name := self._names[self._numbers[-1]]):  # A header may pass for data.
            kinds[np.flatnonzero(whole)[values[:, -1] == as_float(name)]] = DOUBTFUL
        odd = np.flatnonzero((kinds == ODD) | (kinds == DOUBTFUL)).tolist()
        for row, place in zip(odd, whole.cumsum()[odd] - 1 if odd else (), strict=True):
            column = None
            try:
                kinds[row], cells = self._sort_out(line(row), kinds[row] == DOUBTFUL)
                for j in np.flatnonzero(states[place] == UNREAD).tolist() if kinds[row] == DATA else ():
                    column = self._numbers[j]
                    values[place, j], states[place, j] = self._number(cells[column])
            except ValueError as error:
                raise RowError(row, column, str(error)) from None
        kept, names = kinds == DATA, labels.tobytes().split(BARE.encode())[:-1]
        if np.count_nonzero(kept) < len(values):
            stay = kept[whole]
            values, states = values[stay], states[stay]
            names = [*compress(names, stay.repeat(len(self._plan.texts)).tolist())]
        last = line(kept.tobytes().rindex(1)) if len(values) else ""
        comments = int(np.count_nonzero(kinds == REMARK))
        return Batch(kept, values, states == LOGGED, names, comments, last, text[heads[-1] :])

    def _scan(self, text: bytes) -> Found:
        """Run the kernel, and give `values` and `states` a row for each whole one."""
        octets, marks = np.frombuffer(text, np.uint8), np.zeros(len(text) // 64 + 2, np.uint64)
        flags, width, wanted = octets <= QUOTE, len(self._names), len(self._numbers)
        if self._plan.separator > QUOTE:  # Tabs, spaces and line ends are flagged already.
            flags |= octets == self._plan.separator
        marks.view(np.uint8)[: (len(text) + 7) // 8] = np.packbits(flags, bitorder="little")
        most = int(np.bitwise_count(marks).sum())
        heads, kinds = np.empty(most + 1, np.int64), np.empty(most, np.uint8)
        values, states = np.empty((most // width, wanted)), np.empty((most // width, wanted), np.uint8)
        labels, fences = np.empty_like(octets), np.empty(width + 2, np.int64)
        found = Found(heads, kinds, values.ravel(), states.ravel(), labels, fences)
        rows, count, size = read_rows(octets, marks, self._plan, self._style, found)
        values, states = values[: count // wanted], states[: count // wanted]
        return Found(heads[: rows + 1], kinds[:rows], values, states, labels[:size], fences)

    def _sort_out(self, line: str, whole: bool) -> tuple[int, list[str]]:
        """Return the kind and the cells of a row that may not be plain data, or refuse it."""
        cells, hashed = split_row(line, self._separator), line.startswith("#")
        first, *more = re.split(r"[\r\n]", line)
        if hashed and COMMENT.match(line) and not (whole and self._plan.named):
            if more:
                raise ValueError("a quotation mark in this comment is not closed on its line")
            return REMARK, cells
        # A quote that spans rows of data closes at another stray one, or at one that was meant to open.
        later = (form for each in more for form in (each, each.replace('"', "'", 1)))
        if any(map(self._is_row, later)) and self.hides_row(first):
            raise ValueError(STRAY)
        said = [*filter(None, split_row(line.lstrip("#"), self._separator) if hashed else cells)]
        if said in ([], [*filter(None, self._names)]):
            return BLANK, cells
        if whole and len(cells) >= len(self._names):
            return DATA, cells
        if not whole and COMMENT.match(cells[0]):  # In quotes.
            return REMARK, cells
        found = f"{len(cells)} cell{'s' * (len(cells) > 1)} for {len(self._names)} columns"
        raise ValueError(f"{found}: {line[:40]!r}")

    def hides_row(self, line: str) -> bool:
        """Tell whether a line would be data, if its last quote were an apostrophe."""
        return self._is_row("'".join(line.rsplit('"', 1)))

    def _is_row(self, line: str) -> bool:
        if len(cells := split_row(line, self._separator)) != len(self._names):
            return False
        return is_value(cell := cells[self._numbers[0]]) or (cell in ("", "'") and "'" in cells)

    def _number(self, cell: str) -> tuple[float, int]:
        """Return what `read_number` does, for any spelling of a number, or say what is wrong with it."""
        plain = plain_number(cell, chr(self._style.decimal))
        text = np.frombuffer(f"{plain} ".encode(), np.uint8)
        value, state = read_number(text, 0, len(plain), self._style._replace(decimal=POINT))
        return (float(plain), PLAIN) if state == UNREAD else (value, state)
