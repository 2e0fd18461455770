"""The cells of a line, and what the text of each means."""

import csv
import re

BARE = "\x1f"  # As a separator: none, since it occurs in no text.
SPACES = " "  # As a separator: any run of spaces and tabs.
BLANK = b' \t\r\n,;|"'  # All that a blank row may hold.
_MISSING = ("", ".", "NA", "N/A", "NaN", "-NaN", "#N/A", "<NA>", "NULL", "None")
MISSING = frozenset(spelling for word in _MISSING for spelling in (word, word.lower(), word.upper()))
NUMBER = re.compile(r"[-+−]?(?:(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+−]?\d+)?|inf|infinity)", re.IGNORECASE)
# 1,234 is a fraction in one country and a thousand in another.
GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
PLAINLY = str.maketrans(",−", ".-")
COMMENT = re.compile(r"\s*#(?!N/A|(DIV/0|NULL|NUM|REF|VALUE)!|NAME\?)")  # Not a spreadsheet's error.


def split_row(line: str, separator: str) -> list[str]:
    """Return the stripped cells of a row."""
    line = line.replace("\t", " ").strip() if separator == SPACES else line
    try:
        return [*map(str.strip, next(csv.reader([line], delimiter=separator, skipinitialspace=True)))]
    except csv.Error:  # A wide table, cut at the wrong separator, is one over-long cell.
        return [line]


def unquoted(cell: str) -> str:
    """Return what a cell says, stripped."""
    return split_row(cell, BARE)[0] if cell.startswith('"') else cell.strip()


def is_value(cell: str) -> bool:
    """Tell whether a cell is a number, or says that one is missing."""
    return bool(cell) and (cell in MISSING or NUMBER.fullmatch(cell) is not None)


def looks_like_value(cell: str) -> bool:
    """Tell whether a cell is meant as a value, as <0.001 and 5% are, and so is no column's name."""
    return is_value(cell.strip("<>≤≥=~%*' ")) or re.match(r"[-+−]?\d*[.,]\d", cell) is not None


def plain_number(cell: str, decimal: str) -> str:
    """Return a cell as `float` reads it, given the file's usual decimal mark."""
    if cell in MISSING:
        return "nan"
    if not NUMBER.fullmatch(cell):
        bound = "; a bound cannot be ranked, so give the value" if cell[0] in "<>≤≥" else ""
        raise ValueError(f"{cell!r} is not a number{bound}")
    if decimal not in cell and GROUPED.fullmatch(cell):
        raise ValueError(f"{cell!r} may be a fraction or thousands; write fractions with {decimal!r}")
    return cell.translate(PLAINLY)


def as_float(number: str) -> float:
    """Return the value of what `NUMBER` matches, with either decimal mark."""
    return float(number.translate(PLAINLY))
