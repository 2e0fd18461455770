"""Find a table's separator, header and decimal mark from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

from .cells import GROUPED, NUMBER, is_value, looks_like_value

# In order of preference. The first occurs in no text, and so stands for a bare column.
BARE, SPACES = "\x1f", " "
SEPARATORS = (BARE, "\t", ";", ",", "|", SPACES)
COMMENT = r"#(?!N/A\b)"
SAMPLE_ROWS, SAMPLE_CHARACTERS = 200, 300_000

Rows = dict[int, list[str]]  # The cells of some lines, by line number from 0.


class Layout(NamedTuple):
    """How a text file holds its table."""

    separator: str
    decimal: str
    start: int  # How many lines come before the data.
    names: list[str]  # Empty where the file gives none.
    numeric: list[bool]


def split(line: str, separator: str) -> list[str]:
    """Return the cells of one line."""
    if separator == SPACES:
        line = line.replace("\t", " ").strip()
    if '"' not in line:
        return line.split() if separator == SPACES else [cell.strip() for cell in line.split(separator)]
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # A wide table, cut at the wrong separator, is one over-long cell.
        return [line]
    return [cell.strip() for cell in cells]


def simplified(name: str) -> str:
    """Return a name without its case and punctuation, so that P-Value is p_value."""
    return re.sub(r"[\W_]", "", name.casefold())


def find_layout(lines: Iterable[str], expected: Collection[str]) -> Layout:
    """Return a table's layout, with no columns if it has no numbers. `expected` names some."""
    sample, comments = sample_lines(lines)
    cuts = {mark: {i: split(line, mark) for i, line in sample.items()} for mark in SEPARATORS}
    separator = max(SEPARATORS, key=lambda mark: len(aligned_rows(cuts[mark])))
    body = aligned_rows(cuts[separator])
    if not body:
        return Layout(separator, ".", 0, [], [])
    valued = [row for row in body.values() if any(map(is_value, row))]
    numeric = [mostly_numbers(column) for column in zip(*valued, strict=True)]
    first = next((i for i, row in body.items() if is_data(row, numeric)), max(body))
    data = [row for i, row in body.items() if i >= first]

    above = {i: row for i, row in cuts[separator].items() if i < first}
    hashed = {i: split(line, separator) for i, line in comments.items() if i < first}
    wanted = set(map(simplified, expected)) - {""}
    start, names = find_header(above, hashed, data, separator, wanted)
    if not names:
        named = any(simplified(cell) in wanted and not is_value(cell) for cell in data[0])
        # Features may be named by numbers, which makes their header look like data.
        start, names = (first + 1, data[0]) if named else (first, [""] * len(numeric))
    numeric = (numeric + [False] * len(names))[: len(names)]
    return Layout(separator, find_decimal(data, separator), start, names, numeric)


def sample_lines(lines: Iterable[str]) -> tuple[dict[int, str], dict[int, str]]:
    """Return the first lines that hold anything, and the comments among them without their #."""
    sample: dict[int, str] = {}
    comments, size = {}, 0
    for i, line in enumerate(lines):
        if re.match(rf"\s*{COMMENT}", line):
            comments[i] = line.lstrip().lstrip("#")
        elif line.strip(' \t\n,;|"'):
            sample[i] = line
            size += len(line)
        if len(sample) >= SAMPLE_ROWS or (len(sample) >= 10 and size > SAMPLE_CHARACTERS):
            break
    return sample, comments


def aligned_rows(rows: Rows) -> Rows:
    """Return the rows as wide as most of those that hold a number."""
    valued = [len(row) for row in reversed(rows.values()) if any(map(is_value, row))]
    width = Counter(valued).most_common(1)[0][0] if valued else 0
    return {i: row for i, row in rows.items() if len(row) == width}


def mostly_numbers(column: Iterable[str]) -> bool:
    """Tell whether at least half of the filled cells are values."""
    votes = [is_value(cell) for cell in column if cell]
    return bool(votes) and 2 * sum(votes) >= len(votes)


def is_data(row: list[str], numeric: list[bool]) -> bool:
    """Tell whether a row has values where the table's numbers are."""
    votes = [
        looks_like_value(cell) for cell, number in zip(row, numeric, strict=True) if number and cell
    ]
    return bool(votes) and 2 * sum(votes) > len(votes)


def find_header(
    above: Rows, hashed: Rows, data: list[list[str]], separator: str, wanted: set[str]
) -> tuple[int, list[str]]:
    """Return the line after the header, and the names; none if only titles precede the data."""
    width = len(data[0])
    candidates = []
    for i, row in (above | hashed).items():
        names = fitted(row, data, separator) if i in above else row
        fits = len(names) == width and 2 * sum(map(bool, names)) >= sum(
            map(any, zip(*data, strict=True))
        )
        named = not wanted.isdisjoint(map(simplified, names))
        # A header of the wrong width is kept, so that reading stops at the first row.
        if fits or (named and i in above):
            candidates.append((fits and named, fits, i in above, i, names))
    if not candidates:
        return 0, []
    *_, line, names = max(candidates)
    return line + 1, names


def fitted(names: list[str], data: list[list[str]], separator: str) -> list[str]:
    """Return a header made as wide as the data, where the difference has a safe explanation."""
    width = len(data[0])
    if len(names) > width and not any(names[width:]):
        return names[:width]
    if len(names) < width and not any(any(row[len(names) :]) for row in data):
        return names + [""] * (width - len(names))
    # R writes no header cell above its row names, which are all different. A decimal comma
    # between commas also adds a cell, but leaves no decimal point.
    distinct = len({row[0] for row in data}) == len(data)
    points = separator != "," or any("." in c and NUMBER.fullmatch(c) for row in data for c in row)
    return ["", *names] if len(names) == width - 1 and distinct and points else names


def find_decimal(data: list[list[str]], separator: str) -> str:
    """Return the decimal mark of most of the numbers that leave no doubt about it."""
    numbers = [cell for row in data for cell in row if NUMBER.fullmatch(cell)]
    clear = "".join(cell for cell in numbers if separator == ";" or not GROUPED.fullmatch(cell))
    return "," if clear.count(",") > clear.count(".") else "."
