"""Parse a batch of a text table's lines with pandas, and look again at the rows that need it."""

import io
import math
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .cells import MISSING, plain_number
from .header import BARE, COMMENT, SPACES, Layout, split

# When it reads chosen columns, pandas pads short rows and cuts long ones in silence. So each line
# gets END as one more cell, and a row is whole if END lands in the column after the last.
END = "\x01"
INNER_NEWLINE = "\x02"  # Stands for a line break inside quotes, so that a row is a line.
# pandas 2 keeps 17 digits, leading zeros included, so below this a p-value is read from its text.
SMALL = 1e-7


class RowError(Exception):
    """A fault in a batch: its row there, its column or None, and what is wrong."""


class Batch(NamedTuple):
    """The wanted cells of some lines."""

    numbers: NDArray[np.float64]
    texts: list[NDArray[Any]]
    skipped: NDArray[np.bool_]  # Blank rows, comments and repeats of the header.
    underflows: dict[int, float]  # The logarithms of values too small for a double, by row.
    comments: int

    def without_skipped(self) -> "Batch":
        """Return the batch with only the rows of data in its columns."""
        kept = ~self.skipped if self.skipped.any() else slice(None)
        return self._replace(numbers=self.numbers[kept], texts=[text[kept] for text in self.texts])


@dataclass(frozen=True)
class RowReader:
    """Reads the columns `numbers` and `texts`; with `small`, tiny numbers keep their accuracy."""

    layout: Layout
    numbers: Sequence[int]
    texts: Sequence[int]
    small: bool

    def read(self, text: bytes) -> Batch:
        """Parse whole lines, each ending in a newline."""
        text, comments = self._without_comments(text)
        frame = self._parse(text)
        if frame is None:
            text = self._join_quoted_lines(text)
            frame = self._parse(text)
        if frame is None:
            row = next((i for i, line in enumerate(text.split(b"\n")) if line.count(b'"') % 2), 0)
            raise RowError(row, None, "a quotation mark is not closed")
        width, numbers = len(self.layout.names), frame[list(self.numbers)]
        whole = frame[width].to_numpy() == END.encode()
        parsed = all(dtype.kind == "f" for dtype in numbers.dtypes)
        values = numbers.to_numpy(float, copy=True) if parsed else np.full(numbers.shape, np.nan)
        texts = [labels(frame[column]) for column in self.texts]
        batch = Batch(values, texts, np.zeros(len(frame), bool), {}, comments)

        doubtful, empty = ~whole | (not parsed), np.isnan(values).all(axis=1)
        if self.small:
            doubtful |= (np.abs(values) < SMALL).any(axis=1)
        if doubtful.any() or empty.any():
            ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
            lengths = np.diff(ends, prepend=-1)
            # A spreadsheet's blank row is a short line of separators, and perhaps of quotes.
            rows = np.flatnonzero(doubtful | (empty & (lengths <= 3 * width))).tolist()
            lines = {row: text[ends[row] + 1 - lengths[row] : ends[row] + 1] for row in rows}
            self._review(lines, whole, batch)
        return batch

    def _parse(self, text: bytes, dtype: type = float) -> Any:
        """Return the wanted columns and END's, or None unless each line is one row.

        The numbers come as text if `dtype` is ``object``, or if pandas refuses one of them.
        """
        separator, width = self.layout.separator, len(self.layout.names)
        header = ((END + separator) * width + END + "\n").encode()
        marked = text.replace(b"\n", f"{separator}{END}\n".encode())
        dtypes = dict.fromkeys(self.numbers, dtype) | dict.fromkeys(self.texts, object) | {width: "S2"}
        try:
            frame = pd.read_csv(
                io.BytesIO(header + marked),
                sep=r"\s+" if separator == SPACES else separator,
                decimal=self.layout.decimal,
                header=0,
                names=range(width + 1),
                usecols=list(dtypes),
                dtype=dtypes,
                na_values=dict.fromkeys(self.numbers if dtype is float else (), MISSING | {END}),
                keep_default_na=False,
                index_col=False,
                skipinitialspace=True,
                low_memory=False,
            )
        except pd.errors.ParserError:
            return None
        except ValueError:
            if dtype is not float:
                raise
            return self._parse(text, object)
        return frame if 2 * len(frame) == len(marked) - len(text) else None

    def _review(self, lines: dict[int, bytes], whole: NDArray[np.bool_], batch: Batch) -> None:
        """Skip, refuse or read from its text each of these lines."""
        separator, names = self.layout.separator, self.layout.names
        blank = re.compile(rf'[\s{separator}]*|[\s"]*{re.escape(separator)}[\s"{separator}]*'.encode())
        found = self._parse(b"".join(lines.values()), object)[list(self.numbers)].to_numpy().tolist()
        header = [names[column] for column in self.numbers]
        for (row, line), cells in zip(lines.items(), found, strict=True):
            if blank.fullmatch(line) or (cells == header and any(header)):
                batch.skipped[row] = True
            elif not whole[row]:
                count = len(split(line.decode().rstrip("\n"), separator))
                start = line.decode().strip()[:40]
                raise RowError(row, None, f"{count} cells where {len(names)} are expected: {start!r}")
            else:
                for position, cell in enumerate(cells):
                    self._convert(cell.strip(), row, position, batch)

    def _convert(self, cell: str, row: int, position: int, batch: Batch) -> None:
        try:
            number = plain_number(cell, self.layout.decimal)
        except ValueError as error:
            raise RowError(row, self.numbers[position], str(error)) from None
        value = batch.numbers[row, position] = float(number)
        if self.small and abs(value) < sys.float_info.min:
            digits, _, exponent = number.lower().partition("e")
            if Decimal(digits) < 0:
                batch.numbers[row, position] = min(value, -math.ulp(0.0))
            elif Decimal(digits) > 0:
                batch.underflows[row] = float(Decimal(digits).ln()) + float(exponent or 0) * math.log(10)

    def _without_comments(self, text: bytes) -> tuple[bytes, int]:
        """Empty and count the lines that start with #, unless that starts a name which is wanted."""
        if b"#" not in text:
            return text, 0
        kept = 0

        def emptied(line: re.Match[bytes]) -> bytes:
            nonlocal kept
            full = len(split(line[0].decode(), self.layout.separator)) == len(self.layout.names)
            kept += full and 0 in self.texts
            return line[0] if full and 0 in self.texts else b""

        text, count = re.subn(rf"(?m)^ *{COMMENT}.*".encode(), emptied, text)
        return text, count - kept

    def _join_quoted_lines(self, text: bytes) -> bytes:
        """Put each quoted cell on one line, unless a stray quote has made it swallow a row."""
        separator, width = self.layout.separator.encode(), len(self.layout.names)

        def joined(cell: re.Match[bytes]) -> bytes:
            swallows = separator == BARE.encode() or cell[0].count(separator) >= width - 1
            return cell[0] if swallows else cell[0].replace(b"\n", INNER_NEWLINE.encode())

        return re.sub(rb'(?<![^\n %b])"[^"]*(?:""[^"]*)*"' % separator, joined, text)


def labels(column: Any) -> NDArray[Any]:
    """Return a column as stripped text, with equal cells sharing one string."""
    codes, names = pd.factorize(column)
    return np.array([name.replace(INNER_NEWLINE, "\n").strip() for name in names], object)[codes]
