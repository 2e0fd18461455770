"""Read tables as people have them, in one pass and a batch at a time."""

import importlib
import itertools
import re
import sys
import unicodedata
import zipfile
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from .._threads import thread_map, usable_cores
from .cells import BARE, BLANK, COMMENT, split_row, unquoted
from .header import find_layout, rough_rows, simplified
from .rows import STRAY, Batch, Reader, RowError

SAMPLE_ROWS, SAMPLE_BYTES = 200, 300_000  # What the layout is found from; at least 10 rows.
BATCH = 2**20  # Bytes parsed at a time.
MOST_THREADS = 4
BOM = "\ufeff"
LONGEST_QUOTE = 2**22  # Bytes of a row after which an open quote is taken for a mistake.
CODECS = {".gz": "gzip", ".bgz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": "zstd"}
TOTAL = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)
RESAVE = "save it as CSV in UTF-8, or if it is compressed name it .gz, .bz2, .xz, .zst or .zip"

Columns = tuple[NDArray[np.float64], list[Any]]  # The list is of pandas' categoricals.


class Table(ABC):
    """A file's columns, to be read once. Rows of data and columns count from 0."""

    def __init__(self, source: str, names: Sequence[str], numeric: Sequence[bool], start: int) -> None:
        self.source = source
        self.names = [name or f"column {i + 1}" for i, name in enumerate(names)]
        self.numeric = list(numeric)  # Whether a column's first rows are mostly numbers.
        self.logged = np.empty(0, bool)  # See `read`.
        self.comments = 0  # Lines among the data that were skipped for starting with #.
        self._start = start
        self._kept = np.empty(0, bool)  # Which of the rows after the header are data.

    @abstractmethod
    def read(self, numbers: Sequence[int], texts: Sequence[int] = (), *, small: bool = False) -> Columns:
        """Return the columns `numbers` as a matrix, NaN where missing, and `texts` as categories.

        With `small`, a value too small for a double comes as its logarithm, and is marked in `logged`.
        """

    def find(self, name: str) -> int:
        """Return the column with this name, in any letter case, or else at this place from 1."""
        for form in (str, str.casefold, simplified):
            wanted = form(name)
            matches = [i for i, own in enumerate(self.names) if form(own) == wanted != ""]
            if len(matches) == 1:
                return matches[0]
            if matches:
                places = " and ".join(str(i + 1) for i in matches)
                raise ValueError(f"{self.source}: columns {places} are all {name!r}; give one's number")
        if name.isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        raise ValueError(f"{self.source} has no column {name!r}; {self.listing()}")

    def has_name(self, column: int) -> bool:
        """Tell whether the file names a column."""
        return self.names[column] != f"column {column + 1}"

    def named(self) -> int:
        """Return how many columns the file names."""
        return sum(map(self.has_name, range(len(self.names))))

    def listing(self) -> str:
        """Name the columns, for an error."""
        more = f" and {len(self.names) - 30:,} more" if len(self.names) > 30 else ""
        return f"its columns are {', '.join(map(repr, self.names[:30]))}{more}"

    def row_number(self, row: int) -> int:
        """Return the number that a spreadsheet shows beside a row of data."""
        return self._start + int(np.flatnonzero(self._kept)[row]) + 1

    def forget(self, rows: NDArray[np.bool_]) -> None:
        """Stop counting these rows as data."""
        self._kept[np.flatnonzero(self._kept)[rows]] = False

    def where(self, row: int, column: int) -> str:
        """Name a cell, for an error."""
        return f"{self.source}, row {self.row_number(row)}, column {self.names[column]!r}"


class TextTable(Table):
    """Delimited or space-aligned text, perhaps compressed."""

    def __init__(self, path: str, expected: Collection[str], usual: Collection[str]) -> None:
        source = "standard input" if path == "-" else path
        self._batch, self._texts = SAMPLE_BYTES // 10, self._load(path, source)
        head: list[bytes] = []
        sample, rows, size = {}, 0, 0
        for text in self._texts:
            for line in rough_rows(text):
                if line.strip(BLANK) and rows < SAMPLE_ROWS:
                    sample[len(head)] = decoded = line.decode()
                    rows, size = (rows, size) if COMMENT.match(decoded) else (rows + 1, size + len(line))
                head.append(line)
            if rows >= SAMPLE_ROWS or (rows >= 10 and size > SAMPLE_BYTES):
                break
        try:
            layout = find_layout(sample, expected, usual)
        except ValueError as error:
            raise ValueError(f"{source}, {error}") from None
        if layout is None:
            raise ValueError(f"{source} has no numbers" + (" in its first rows" if head else ""))
        rest = b"".join(head[layout.start :])
        self._layout, self._texts = layout, itertools.chain([rest], self._texts)
        self._titles = {i: line.splitlines()[0] for i, line in sample.items() if i < layout.start}
        super().__init__(source, layout.names, layout.numeric, layout.start)

    def _load(self, path: str, source: str) -> Iterator[bytes]:
        """Yield the file in batches of whole lines."""
        try:
            with opened(path) as stream:
                while text := stream.read(self._batch) + stream.readline():
                    if "\0" in (decoded := text.decode()):
                        raise ValueError(f"{source} holds NUL bytes; {RESAVE}")
                    if BARE in decoded:
                        raise ValueError(f"{source} holds the control character U+001F; {RESAVE}")
                    if BOM in decoded:  # Joined files have one each.
                        text = text.replace(BOM.encode(), b"")
                    yield text if text.endswith(b"\n") else text + b"\n"
        except UnicodeError:
            raise ValueError(f"{source} is not UTF-8 text; {RESAVE}") from None
        except ValueError, MemoryError:
            raise
        except Exception as error:  # Each codec has its own for a damaged file.
            raise ValueError(f"{source}: {getattr(error, 'strerror', None) or error}") from None

    def read(self, numbers: Sequence[int], texts: Sequence[int] = (), *, small: bool = False) -> Columns:
        self._batch, reader, last = BATCH, Reader(self._layout, numbers, texts, small), ""
        for row, line in self._titles.items():
            if line.count('"') % 2 and not COMMENT.match(line) and reader.hides_row(line):
                raise ValueError(f"{self.source}, row {row + 1}: {STRAY}")
        kept, values, logged = bytearray(), bytearray(), bytearray()
        labels = [(bytearray(), defaultdict[bytes, int](itertools.count().__next__)) for _ in texts]
        try:
            for batch in batches(reader.read, self._texts):
                values += batch.values.ravel().data
                logged += batch.logged.ravel().data
                kept += batch.kept.data
                self.comments, last = self.comments + batch.comments, batch.last or last
                for i, (codes, known) in enumerate(labels):
                    cells = batch.labels[i :: len(texts)]
                    codes += np.fromiter(map(known.__getitem__, cells), np.int32, len(cells)).data
        except RowError as error:
            row, column, fault = error.args
            cell = "" if column is None else f", column {self.names[column]!r}"
            raise ValueError(
                f"{self.source}, row {self._start + len(kept) + row + 1}{cell}: {fault}"
            ) from None
        self._kept = np.frombuffer(kept, bool)
        if TOTAL.fullmatch(next(filter(None, split_row(last, self._layout.separator)), "")):
            raise ValueError(f"{self.source}, row {self.row_number(-1)} sums up the others; remove it")
        self.logged = np.frombuffer(logged, bool)
        return np.frombuffer(values).reshape(-1, len(numbers)), [
            unified(np.frombuffer(codes, np.int32), [unquoted(cell.decode()) for cell in known])
            for codes, known in labels
        ]


def opened(path: str) -> AbstractContextManager[IO[bytes]]:
    """Open standard input for "-", or else a file, which is unpacked if its name says so."""
    if (suffix := Path(path).suffix.lower()) in CODECS:
        return importlib.import_module(f"compression.{CODECS[suffix]}").open(path)
    if suffix != ".zip":
        return nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb")
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.search("^__MACOSX/|/$", name)]
        if len(names) != 1:
            raise ValueError(f"{path} holds {len(names)} files; unpack it, and name one")
        return archive.open(names[0])


def batches(parse: Callable[[bytes], Batch], texts: Iterator[bytes]) -> Iterator[Batch]:
    """Parse texts on threads. One that turns out to start within a quoted cell is parsed again."""

    def attempt(text: bytes) -> tuple[bytes, Batch | None]:
        try:
            return text, parse(text)
        except RowError:  # It counts only if the text starts a row.
            return text, None

    rest = b""
    for text, batch in thread_map(attempt, texts, min(usable_cores(), MOST_THREADS)):
        if rest or batch is None:
            batch = parse(rest + text)
        yield batch
        if len(rest := batch.rest) > LONGEST_QUOTE:
            break
    if rest:
        raise RowError(0, None, "a quotation mark is not closed")


def unified(codes: NDArray[np.integer[Any]], names: list[str]) -> Any:
    """Name the codes. Names that differ only in white space or Unicode form become the first."""
    first: dict[str, str] = {}
    keys = (" ".join(unicodedata.normalize("NFC", name).split()) for name in names)
    merged, kept = pd.factorize(np.array([*map(first.setdefault, keys, names, strict=True)], object))
    return pd.Categorical.from_codes(merged.astype(np.int32)[codes], pd.Index(kept, object))


class ArrayTable(Table):
    """A .npy file: a vector, a matrix or records."""

    def __init__(self, path: str) -> None:
        try:
            array = np.lib.format.open_memmap(path, mode="r")
        except ValueError as error:
            raise ValueError(f"{path} is not a .npy file of numbers: {error}") from None
        if array.ndim not in ((1,) if array.dtype.names else (1, 2)):
            raise ValueError(f"{path} has shape {array.shape}, which is neither a column nor a table")
        fields = array.dtype.names or ()
        self._columns = [array[name] for name in fields] or list(np.atleast_2d(array.T))
        numeric = [column.dtype.kind in "fiu" and column.ndim == 1 for column in self._columns]
        super().__init__(path, fields or [""] * len(numeric), numeric, 0)
        self._kept = np.ones(len(array), bool)

    def read(self, numbers: Sequence[int], texts: Sequence[int] = (), *, small: bool = False) -> Columns:
        for i in numbers:
            if not self.numeric[i]:
                raise ValueError(f"{self.where(0, i)}: {self._columns[i].dtype} is no real number")
        labels = []
        for column in (self._columns[i] for i in texts):
            codes, names = pd.factorize(column.astype(column.dtype.newbyteorder("=")))  # NaN gets −1.
            labels.append(unified(codes, [*map(str.strip, names.astype(column.dtype).astype(str)), ""]))
        return np.stack([self._columns[i] for i in numbers], axis=1, dtype=np.float64), labels


def open_table(path: str | Path, expected: Collection[str] = (), usual: Collection[str] = ()) -> Table:
    """Open a file, or standard input for "-". The names of columns help to find the header."""
    name = str(path)
    return ArrayTable(name) if name.lower().endswith(".npy") else TextTable(name, expected, usual)
