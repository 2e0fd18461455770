"""Check where a command's results go, and write them as a table."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

lazy import pandas as pd

from ..jobs.store import check_writable
lazy from ..plot.canvas import check_figure_path

OTHER_FORMATS = (".xls", ".xlsx", ".json", ".npy", ".npz", ".parquet")
NO_ARCHIVES = {*OTHER_FORMATS, ".csv", ".tsv", ".txt", ".png", ".pdf", ".svg"} - {".npz", ".npy"}
FORMULA = tuple("=+-@\t\r")  # What a formula may start with.


def check_table(path: str, inputs: Iterable[str | None]) -> None:
    """Refuse before the work a table that cannot be written, or that is one of the `inputs`."""
    if Path(path).suffix.lower() in OTHER_FORMATS:
        raise ValueError(f"{path} would hold text; name it .csv or .tsv")
    _check_spared(path, inputs)
    check_writable(path)


def check_archive(path: str | None) -> None:
    """Refuse for an .npz archive the name of a table or a picture."""
    if path and Path(path).suffix.lower() in NO_ARCHIVES:
        raise ValueError(f"{path} would hold a NumPy archive; name it .npz")


def check_picture(path: str, out: str | None, inputs: Iterable[str | None] = ()) -> None:
    """Do the same for a picture, which must not replace the results in `out` either."""
    if out and os.path.realpath(path) == os.path.realpath(out):
        raise ValueError(f"--plot and --out both name {path}")
    _check_spared(path, inputs)
    check_figure_path(path)


def _check_spared(path: str, inputs: Iterable[str | None]) -> None:
    existing = [each for each in inputs if each and os.path.exists(each)]
    if os.path.exists(path) and any(os.path.samefile(path, each) for each in existing):
        raise ValueError(f"{path} is an input, and would be overwritten")


def write_csv(path: str | Path, columns: Mapping[str, Any]) -> None:
    """Write columns as CSV, or as TSV if the name says so, with no text that a spreadsheet runs."""
    frame = pd.DataFrame({defused(name): column for name, column in columns.items()})
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        frame[name] = [*map(defused, frame[name].tolist())]
    separator = "\t" if ".tsv" in Path(str(path).lower()).suffixes else ","
    frame.to_csv(Path(path).absolute(), sep=separator, index=False, na_rep="NA")


def defused(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA) else cell
