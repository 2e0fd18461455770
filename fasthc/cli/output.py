"""Write a command's results as a table, and never over its input."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from ..jobs.store import check_writable

FORMULA = tuple("=+-@\t\r")  # What a formula may start with.


def check_output(path: str, inputs: Iterable[str | None]) -> None:
    """Refuse before the work a path that cannot be written, or that is one of the `inputs`."""
    existing = [each for each in inputs if each and os.path.exists(each)]
    if os.path.exists(path) and any(os.path.samefile(path, each) for each in existing):
        raise ValueError(f"{path} is an input, and would be overwritten")
    check_writable(path)


def write_csv(path: str | Path, columns: Mapping[str, Any]) -> None:
    """Write columns as CSV, or as TSV if the name says so, with no text that a spreadsheet runs."""
    frame = pd.DataFrame({defused(name): column for name, column in columns.items()})
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        frame[name] = [*map(defused, frame[name].tolist())]
    separator = "\t" if ".tsv" in Path(path).suffixes else ","
    frame.to_csv(Path(path).absolute(), sep=separator, index=False, na_rep="NA")


def defused(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA) else cell
