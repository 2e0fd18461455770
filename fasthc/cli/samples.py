"""A table with a row for each sample, as features and classes."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .cells import MISSING, NUMBER, as_float
from .header import simplified
from .tables import Table, open_table

FEWEST = 3  # Samples in a class: one to hold out, and two for a variance.
# Files are often sorted by class, so a sample's number or date would predict it perfectly.
IDENTIFIER = re.compile(
    r"(sample|subject|patient|case|row)[\W_]*(id|number|no\.?|index)|[fi_#]?id|number|no\.|index|.*[\W_]id"
    r"|sample|subject|patient|row|unnamed: 0|(.*[\W_])?(date|timestamp)([\W_].*)?",
    re.IGNORECASE,
)
# What programs call row numbers that were saved and read again. Measurements may be called so too.
SAVED_ROWS = re.compile(r"X(\.\d+)?|\.\.\.\d+|Unnamed: [\d.]+|level_\d+|row[\W_]?names?|V1|Column1")
LEADING = 4  # Columns in which row names may stand: an index can have several levels.
NO_CHANCE = 12  # Rows over which a measurement rises by chance once in 12! times.
# Such as 1,234.5 or 5% or 12 kg, but not the date 31.01.2024.
QUANTITY = re.compile(r"(?!\d+\.\d\d?\.\d)\W*\d[\d.,\s']*(\W*|\s\w+)")


class Samples(NamedTuple):
    """The labelled rows of a table, and what was left out of them."""

    X: NDArray[np.float64]
    y: NDArray[np.int64]  # Indices of `classes`.
    classes: list[str]
    features: list[str]
    unused: list[str]  # Columns of text or identifiers, and empty ones.
    unlabelled: int  # Rows.
    comments: int


def read_samples(path: str, label: str, ignore: Sequence[str]) -> Samples:
    """Read the classes from the column `label`, and as features all the measurements not in `ignore`."""
    table = open_table(path, [label])
    target = table.find(label)
    skipped = {target, *map(table.find, ignore)}
    others = [i for i in range(len(table.names)) if i not in skipped]
    columns = np.array([i for i in others if table.numeric[i] and not _identifies(table, i)], int)
    if not len(columns):
        raise ValueError(f"{table.source} has no columns of measurements; {table.listing()}")
    texts = np.setdiff1d(range(len(table.names)), columns).tolist()
    X, read = table.read(columns.tolist(), texts)
    cells = {i: column.tolist() for i, column in zip(texts, read, strict=True)}
    classes, codes = _classes(table, target, cells[target])
    for i in set(texts) - skipped:
        _check_text(table, i, cells[i])
    rows = np.flatnonzero(codes >= 0)
    measured = ~(_counts_rows(X) | np.isnan(X).all(axis=0))
    if not measured.any():
        raise ValueError(f"{table.source} has no columns of measurements; {table.listing()}")
    if len(rows) < len(X) or not measured.all():
        X, columns = X[np.ix_(rows, np.flatnonzero(measured))], columns[measured]
    _check_finite(table, X, rows, columns)
    _check_saved_rows(table, X, columns)
    blank = {i for i in texts if not table.has_name(i) and not any(cells[i])}
    unused = [table.names[i] for i in np.setdiff1d(others, columns) if i not in blank]
    features = [table.names[i] for i in columns]
    return Samples(X, codes[rows], classes, features, unused, len(codes) - len(rows), table.comments)


def _identifies(table: Table, column: int) -> bool:
    row_names = column < LEADING and not table.has_name(column) and 2 * table.named() >= len(table.names)
    return row_names or IDENTIFIER.fullmatch(table.names[column]) is not None


def _counts_rows(X: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Tell which columns number the rows, though some rows may since have been dropped."""
    found: Any = (np.diff(X[:NO_CHANCE], axis=0) >= 1).all(axis=0)
    rising = X[:, found]
    if len(X) < NO_CHANCE:
        close = np.isin(rising[0], (0, 1)) & (rising[-1] == rising[0] + len(X) - 1)
    else:
        close = rising[-1] < rising[0] + 2 * len(X)
    whole = (rising == rising.round()).all(axis=0)
    found[found] = close & whole & (rising[1:] > rising[:-1]).all(axis=0)
    return found


def _check_saved_rows(table: Table, X: NDArray[np.float64], columns: NDArray[Any]) -> None:
    """Refuse whole numbers under a name for row numbers, unless many columns are named so."""
    names = [table.names[i] for i in columns[: 2 * LEADING]]
    suspects = [j for j, name in enumerate(names) if SAVED_ROWS.fullmatch(name)]
    like_others = len(suspects) > LEADING or {"V2", "Column2"} & {*names}
    for j in () if like_others else suspects:
        if columns[j] < LEADING and (X[:, j] == X[:, j].round()).all():
            raise ValueError(
                f"{table.source}, column {names[j]!r} may hold saved row numbers, which can give the "
                "classes away; leave it out with --ignore, or if it is a measurement rename it"
            )


def _check_text(table: Table, column: int, cells: list[str]) -> None:
    """Refuse to take for text a column of measurements that cannot be read."""
    rows = [row for row, cell in enumerate(cells) if QUANTITY.fullmatch(cell)]
    if 2 * len(rows) > sum(cell not in MISSING for cell in cells) and not _identifies(table, column):
        row = next((row for row, cell in enumerate(cells) if not NUMBER.fullmatch(cell)), 0)
        raise ValueError(
            f"{table.where(row, column)}: {cells[row]!r} is not a plain number; write one, without "
            "thousands marks or units, or leave the column out with --ignore"
        )


def _classes(table: Table, column: int, labels: list[str]) -> tuple[list[str], NDArray[np.int64]]:
    """Return the sorted classes, spelled as in the file, and each row's index; −1 where it has none."""
    cells = [unicodedata.normalize("NFC", label) for label in labels]
    spellings = [cell for cell in dict.fromkeys(cells) if cell not in ("", ".")]
    plain = [cell for cell in spellings if cell not in MISSING]
    numeric = all(map(NUMBER.fullmatch, plain))
    if numeric or len(plain) > 1:  # Otherwise NA is one of two names. Among words, None is a word.
        spellings = [
            c for c in spellings if c not in MISSING or (simplified(c) == "none" and not numeric)
        ]
    by_meaning: dict[Any, list[str]] = {}
    for cell in spellings:
        meaning = as_float(cell) if numeric else cell.casefold()
        alike = by_meaning.setdefault(meaning, [])
        if alike and not numeric:
            raise ValueError(
                f"{table.where(cells.index(cell), column)}: {cell!r} may or may not be the class "
                f"{alike[0]!r}; spell them alike, or give them different names"
            )
        alike.append(cell)
    groups = sorted(by_meaning.values()) if not numeric else [by_meaning[x] for x in sorted(by_meaning)]
    index = {cell: code for code, alike in enumerate(groups) for cell in alike}
    classes, codes = (
        [alike[0] for alike in groups],
        np.array([index.get(cell, -1) for cell in cells], int),
    )
    if len(classes) < 2:
        found = f"only the class {classes[0]!r}" if classes else "no labels"
        raise ValueError(f"{table.source}, column {table.names[column]!r} has {found}; two are needed")
    sizes = np.bincount(codes[codes >= 0])
    if sizes.min() < FEWEST:
        row = int(np.argmax(codes == sizes.argmin()))
        raise ValueError(
            f"{table.where(row, column)}: too few samples of class {cells[row]!r}, one of "
            f"{len(classes):,}: it has {sizes.min()}, and cross-validation needs {FEWEST}"
        )
    return classes, codes


def _check_finite(table: Table, X: NDArray[Any], rows: NDArray[Any], columns: NDArray[Any]) -> None:
    bad = ~np.isfinite(X)
    if bad.any():
        row, column = np.unravel_index(bad.argmax(), X.shape)
        fault = "the value is missing" if np.isnan(X[row, column]) else f"{X[row, column]} is not finite"
        more = f", and {count - 1:,} more are unusable" if (count := np.count_nonzero(bad)) > 1 else ""
        raise ValueError(
            f"{table.where(rows[row], columns[column])}: {fault}{more}; "
            "fill it in, delete the row, or leave the column out with --ignore"
        )
