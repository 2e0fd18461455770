"""Find a table's separator, header and decimal mark from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from .cells import GROUPED, NUMBER, is_comment, is_value, looks_like_value

# In order of preference. The first occurs in no text, and so stands for a bare column.
BARE, SPACES = "\x1f", " "
SEPARATORS = (BARE, "\t", ";", ",", "|", SPACES)
BLANK = ' \t\n,;|"'  # All that a blank row may hold.
SAMPLE_ROWS, SAMPLE_CHARACTERS = 200, 300_000

Rows = dict[int, list[str]]  # The cells of some lines, by line number from 0.


class Layout(NamedTuple):
    """How a text file holds its table."""

    separator: str
    decimal: str
    start: int  # How many lines come before the data.
    names: list[str]  # Empty where the file gives none.
    numeric: list[bool]


def split_rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """Yield the stripped cells of each row."""
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip() for line in lines)
    for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True):
        yield [cell.strip() for cell in cells]


def split(line: str, separator: str) -> list[str]:
    """Return the cells of one line."""
    try:
        return next(split_rows([line], separator))
    except csv.Error:  # A wide table, cut at the wrong separator, is one over-long cell.
        return []


def simplified(name: str) -> str:
    """Return a name without its case and punctuation, so that P-Value is p_value."""
    return re.sub(r"[\W_]", "", name.casefold())


def find_layout(lines: Iterable[str], expected: Collection[str]) -> Layout | None:
    """Return a table's layout, or None if it has no numbers. `expected` names some columns."""
    sample, comments = sample_lines(lines)
    cuts = {mark: {i: split(line, mark) for i, line in sample.items()} for mark in SEPARATORS}
    separator = max(SEPARATORS, key=lambda mark: explained(cuts[mark]))
    body = aligned_rows(cuts[separator])
    if not body:
        return None
    valued = [row for row in body.values() if any(map(is_value, row))]
    numeric = [mostly(map(is_value, filter(None, column))) for column in zip(*valued, strict=True)]
    wanted = set(map(simplified, expected)) - {""}

    def names_a_column(row: list[str]) -> bool:
        return any(simplified(cell) in wanted and not is_value(cell) for cell in row)

    def is_data(row: list[str]) -> bool:
        cells = [cell for cell, number in zip(row, numeric, strict=True) if number and cell]
        return mostly(map(looks_like_value, cells), 0.51)

    first = next((i for i, row in body.items() if is_data(row)), max(body))
    data = [row for i, row in body.items() if i >= first]
    filled = sum(map(any, zip(*data, strict=True)))
    headers = []  # The best fits the data, names an expected column, is no comment and comes last.
    for i in (i for i in sample | comments if i < first):
        row = (
            fitted(cuts[separator][i], data, separator) if i in sample else split(comments[i], separator)
        )
        fits = len(row) == len(numeric) and 2 * sum(map(bool, row)) >= filled
        if fits or (i in sample and names_a_column(row)):  # Then reading stops at the first row.
            headers.append((fits and names_a_column(row), fits, i in sample, i + 1, row))
    # Features may be named by numbers, which makes their header look like data.
    start, names = (first + 1, data[0]) if names_a_column(data[0]) else (first, [""] * len(numeric))
    if headers:
        start, names = max(headers)[-2:]
    numeric = (numeric + [False] * len(names))[: len(names)]
    return Layout(separator, find_decimal(data, separator), start, names, numeric)


def sample_lines(lines: Iterable[str]) -> tuple[dict[int, str], dict[int, str]]:
    """Return the first lines that hold anything, and the comments among them without their #."""
    sample: dict[int, str] = {}
    comments, size = {}, 0
    for i, line in enumerate(lines):
        if is_comment(line):
            comments[i] = line.lstrip().lstrip("#")
        elif line.strip(BLANK):
            sample[i] = line
            size += len(line)
        if len(sample) >= SAMPLE_ROWS or (len(sample) >= 10 and size > SAMPLE_CHARACTERS):
            break
    return sample, comments


def aligned_rows(rows: Rows) -> Rows:
    """Return the rows as wide as most of those that hold a number."""
    valued = [len(row) for row in reversed(rows.values()) if any(map(is_value, row))]
    width = Counter(valued).most_common(1)[0][0] if valued else -1
    return {i: row for i, row in rows.items() if len(row) == width}


def explained(rows: Rows) -> int:
    """Count the rows that a separator aligns. Any line is one cell, so a lone cell must be a value."""
    return sum(len(row) > 1 or is_value(row[0]) for row in aligned_rows(rows).values())


def mostly(votes: Iterable[bool], share: float = 0.5) -> bool:
    """Tell whether there are votes, and at least this share of them is for."""
    tally = Counter(votes)
    return tally[True] >= share * tally.total() > 0


def fitted(names: list[str], data: list[list[str]], separator: str) -> list[str]:
    """Return a header made as wide as the data, where the difference has a safe explanation."""
    width = len(data[0])
    if not any(names[width:]) and not any(any(row[len(names) :]) for row in data):
        return (names + [""] * width)[:width]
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
