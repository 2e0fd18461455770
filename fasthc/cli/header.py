"""Find a table's separator, header and decimal mark from its first lines."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import compress, islice, pairwise
from typing import NamedTuple

from .cells import BARE, COMMENT, GROUPED, NUMBER, SPACES, is_value, looks_like_value, split_row

SEPARATORS = (BARE, "\t", ";", ",", "|", SPACES)  # In order of preference.
PUNCTUATION = re.compile(r"[\W_]")
ROW = re.compile(rb'(?:[^"\r\n]+|(?<![^\s,;|])"[^"]*(?:""[^"]*)*"(?=[\s,;|])|")*(?:\r\n?|\n)')
NUMBERED = 4  # So many numbers that count up are no row of data.
VOTERS = 1000  # Cells of a row that tell whether it is data, and its decimal mark.


class Layout(NamedTuple):
    """How a text file holds its table."""

    separator: str
    decimal: str
    start: int  # How many rows come before the data.
    names: list[str]  # Empty where the file gives none.
    numeric: list[bool]


def simplified(name: str) -> str:
    """Return a name without its case and punctuation, so that P-Value is p_value."""
    return PUNCTUATION.sub("", name.casefold())


def rough_rows(text: bytes) -> list[bytes]:
    """Split a text that ends a line, before its separator is known. A quoted cell may span lines."""
    lines = text.splitlines(True)
    return ROW.findall(text) if any(line.count(b'"') % 2 for line in lines) else lines


def find_layout(
    lines: dict[int, str], expected: Collection[str], usual: Collection[str]
) -> Layout | None:
    """Return the layout of these numbered lines, or None if they have no numbers.

    The separator is the one that aligns the most rows. The header fits the data, names a column that
    is `expected` or `usual`, is no comment and comes last, in that order of importance.
    """
    plain = {i: line for i, line in lines.items() if not COMMENT.match(line)}
    cuts = {separator: _aligned(plain, separator) for separator in SEPARATORS}
    separator = max(
        cuts, key=lambda s: sum(len(row) > 1 or is_value(row[0]) for row in cuts[s].values())
    )
    if not (body := cuts[separator]):
        return None
    valued = [row for row in body.values() if any(map(is_value, row))]
    numeric = [_half_are_values([*filter(None, cells)]) for cells in zip(*valued, strict=True)]
    expected = set(map(simplified, expected)) - {""}
    wanted = {*expected, *usual}

    def holds(names: Collection[str], cells: Iterable[str]) -> bool:
        return any(simplified(cell) in names and not is_value(cell) for cell in cells)

    def is_data(row: list[str]) -> bool:
        cells = [*islice(filter(None, compress(row, numeric)), VOTERS)]
        return 2 * sum(map(looks_like_value, cells)) > len(cells)

    # A title may hold numbers too, but not below a name that stands over numbers.
    top = next((i for i in islice(body, 10) if holds(wanted, compress(body[i], numeric))), 0)
    first = next((i for i, row in body.items() if i >= top and is_data(row)), max(body))
    # Rows of chromosome X lose that vote by their text, but a fraction is no column's name.
    for i in reversed([i for i in body if top <= i < first]):
        if holds(wanted, body[i]) or not any(map(_is_fraction, compress(body[i], numeric))):
            break
        first = i
    data = [row for i, row in body.items() if i >= first]
    filled = sum(map(any, zip(*data, strict=True)))
    headers = [((False, False, False), first, [""] * len(numeric))]
    for i in (i for i in lines if i <= first):
        row = split_row(lines[i].lstrip().lstrip("#") if i not in plain else lines[i], separator)
        row = _fitted(row, data, separator) if i in plain else row
        fits = len(row) == len(numeric) and 2 * sum(map(bool, row)) >= filled
        # Features may be named by numbers, which makes their header look like data; but an allele T
        # is no t-score. A header that does not fit is taken too, so that reading stops at once.
        named = holds(wanted if i < first else expected, row)
        if (named and i in plain) or (fits and i < first):
            headers.append(((fits and named and i < first, fits and i < first, i in plain), i + 1, row))
    merit, _, names = max(headers)
    start = min(i for other, i, row in headers if (other, row) == (merit, names))  # Not a repeat.
    if not any(names) and _numbers_columns(data, first):
        names, start = data[0], first + 1
    numbers = [cell for row in data for cell in islice(filter(NUMBER.fullmatch, row), VOTERS)]
    clear = "".join(cell for cell in numbers if separator == ";" or not GROUPED.fullmatch(cell))
    decimal = "," if clear.count(",") > clear.count(".") else "."
    return Layout(separator, decimal, start, names, (numeric + [False] * len(names))[: len(names)])


def _numbers_columns(data: list[list[str]], place: int) -> bool:
    """Tell whether the first row is 0, 1, 2, …, as pandas names columns. Refuse one that may be data."""
    row, *others = data
    columns = [j for j, cell in enumerate(row[:VOTERS]) if NUMBER.fullmatch(cell)]
    if not columns or not all(row[j].isdecimal() and len(row[j]) < 10 for j in columns):
        return False
    numbers = [int(row[j]) for j in columns]
    breaks = sum(b <= a for a, b in pairwise(numbers))  # Columns may have been dropped, or one added.
    counting = not breaks and numbers[-1] - numbers[0] == len(numbers) - 1
    fractional = 2 * sum(any(_is_fraction(each[j]) for each in others) for j in columns) > len(columns)
    if len(numbers) >= NUMBERED:
        return (counting and numbers[0] <= 1) or (fractional and breaks <= 1)
    default, corner = counting and numbers[0] == 0, not row[0]  # Nothing stands above row names.
    if default != corner and (default or fractional):
        raise ValueError(
            f"row {place + 1} has {', '.join(map(str, numbers))}, which may be data or pandas' default "
            f"header; give the columns names, or if it is data write {numbers[0]}.0"
        )
    return default


def _aligned(lines: dict[int, str], separator: str) -> dict[int, list[str]]:
    """Return the rows as wide as most of those that hold a number."""
    rows = {i: split_row(line, separator) for i, line in lines.items()}
    widths = Counter(len(row) for row in reversed(rows.values()) if any(map(is_value, row)))
    width = max(widths, key=widths.__getitem__, default=-1)
    return {i: row for i, row in rows.items() if len(row) == width}


def _is_fraction(cell: str) -> bool:
    return NUMBER.fullmatch(cell) is not None and not cell.lstrip("-+−").isdecimal()


def _half_are_values(cells: list[str]) -> bool:
    values = compress(cells, map(is_value, cells))  # Only as many are matched as it takes.
    return bool(cells) and any(islice(values, (len(cells) - 1) // 2, None))


def _fitted(names: list[str], data: list[list[str]], separator: str) -> list[str]:
    """Return a header made as wide as the data, where the difference has a safe explanation."""
    width = len(data[0])
    if not any(names[width:]) and not any(any(row[len(names) :]) for row in data):
        return (names + [""] * width)[:width]
    if len(data) == 1 and re.search("[\r\n]", "".join(data[0])):  # Stray quotes can add a cell.
        return names
    # R writes no header cell above its row names, which are all different. A decimal comma
    # between commas also adds a cell, but leaves no decimal point.
    distinct = len({row[0] for row in data}) == len(data)
    points = separator != "," or any("." in c and NUMBER.fullmatch(c) for row in data for c in row)
    return ["", *names] if len(names) == width - 1 and distinct and points else names
