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

from .cells import MISSING, is_comment, plain_number
from .header import SPACES, Layout, split_rows

# When it reads chosen columns, pandas pads short rows and cuts long ones in silence. So each line
# gets END as one more cell, and a row is whole if END lands in the column after the last.
END = "\x01"
SMALL = 1e-7  # pandas 2 keeps 17 digits, leading zeros included, so it may spoil a smaller number.
TOTAL = re.compile(rb'(?i)[\s",;|]*(?:(?:grand )?totals?|sum|mean|average):?[\s",;|]')


class RowError(Exception):
    """A fault in a batch: its row there, its column or None, and what is wrong."""


class Batch:
    """The columns `numbers` and `texts` of whole lines; with `small`, tiny numbers stay accurate."""

    def __init__(
        self, layout: Layout, numbers: Sequence[int], texts: Sequence[int], small: bool, text: bytes
    ) -> None:
        self._layout, self._numbers, self._texts, self._small = layout, numbers, texts, small
        octets, width = np.frombuffer(text, np.uint8), len(layout.names)
        ends = np.flatnonzero(octets == ord("\n")) + 1
        starts = np.concatenate([[0], ends])[:-1]
        self.kept = np.zeros(len(ends), bool)  # Not blank rows, comments or repeats of the header.
        self.underflows: dict[int, float] = {}  # By row, the logs of values too small for a double.
        self.comments = 0
        frame = self._parse(text)
        if frame is None or len(frame) != len(ends):
            self.values = np.empty((len(ends), len(numbers)))
            self.labels = [np.empty(len(ends), object) for _ in texts]
            self.kept = self.kept[: self._review(range(len(ends)), io.StringIO(text.decode()))]
        else:
            self.values = frame[list(numbers)].to_numpy(float, copy=True)
            self.labels = [stripped(frame[column]) for column in texts]
            self.kept = (frame[width].to_numpy() == END.encode()) & (octets[starts] != ord("#"))
            # A spreadsheet's blank row is a short line of separators, and perhaps of quotes.
            blank = octets[starts] <= ord(" ") if width == 1 else ends - starts <= 3 * width
            self.kept &= ~(blank & np.isnan(self.values[:, 0]))
            if small:
                self.kept &= ~(np.abs(self.values[:, 0]) < SMALL)
            rows = np.flatnonzero(~self.kept).tolist()
            self._review(rows, (text[starts[row] : ends[row]].decode() for row in rows))
        last = len(self.kept) - 1 - int(self.kept[::-1].argmax()) if self.kept.any() else -1
        self.ends_in_total = last >= 0 and TOTAL.match(text, starts[last]) is not None
        if np.count_nonzero(self.kept) < len(ends):
            data = np.flatnonzero(self.kept)
            self.values, self.labels = self.values[data], [labels[data] for labels in self.labels]

    def _parse(self, text: bytes) -> Any:
        """Return the wanted columns and END's, or None if pandas refuses a cell."""
        separator, width = self._layout.separator, len(self._layout.names)
        header = ((END + separator) * width + END + "\n").encode()
        dtypes = dict.fromkeys(self._numbers, float) | dict.fromkeys(self._texts, object) | {width: "S2"}
        try:
            return pd.read_csv(
                io.BytesIO(header + text.replace(b"\n", f"{separator}{END}\n".encode())),
                sep=r"\s+" if separator == SPACES else separator,
                decimal=self._layout.decimal,
                header=0,
                names=range(width + 1),
                usecols=list(dtypes),
                dtype=dtypes,
                na_values=dict.fromkeys(self._numbers, MISSING | {END}),
                keep_default_na=False,
                index_col=False,
                skipinitialspace=separator != SPACES
                and b" " in text
                and f"{separator} ".encode() in text,
                low_memory=width < 100,  # It is the quicker for narrow tables only.
            )
        except (ValueError, IndexError):  # The second, from pandas, where there are no rows.
            return None

    def _review(self, rows: Sequence[int], lines: Iterable[str]) -> int:
        """Skip, refuse or read from its text each of these rows. Return how many the lines held."""
        names, done = self._layout.names, 0
        try:
            for row, cells in zip(rows, split_rows(lines, self._layout.separator), strict=False):
                done += 1
                whole = len(cells) >= len(names) and not any(cells[len(names) :])
                if not any(cells) or cells == names[not names[0] :]:
                    continue
                if is_comment(cells[0]) and not (whole and 0 in self._texts):
                    self.comments += 1
                elif whole:
                    self._keep(row, cells)
                else:
                    start = self._layout.separator.join(cells)[:40]
                    raise RowError(row, None, f"{len(cells)} cells for {len(names)} columns: {start!r}")
        except csv.Error:
            raise RowError(rows[done], None, "a quotation mark is not closed") from None
        return done

    def _keep(self, row: int, cells: list[str]) -> None:
        self.kept[row] = True
        for labels, column in zip(self.labels, self._texts, strict=True):
            labels[row] = cells[column]
        for position, column in enumerate(self._numbers):
            try:
                number = plain_number(cells[column], self._layout.decimal)
            except ValueError as error:
                raise RowError(row, column, str(error)) from None
            self.values[row, position] = value = float(number)
            if self._small and abs(value) < sys.float_info.min:
                digits, _, exponent = number.lower().partition("e")
                if Decimal(digits) < 0:
                    self.values[row, position] = min(value, -math.ulp(0.0))
                elif Decimal(digits) > 0:
                    self.underflows[row] = float(Decimal(digits).ln()) + int(exponent or 0) * math.log(
                        10
                    )


def stripped(column: Any) -> Any:
    """Return a column as stripped text, with equal cells sharing one string."""
    codes, names = pd.factorize(column)
    return np.array([name.strip() for name in names], object)[codes]
