"""What a command prints: a readable summary, or its fields as JSON."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Report:
    """A command's result: `fields` for ``--json``, else the `summary` rows and then the `notes`."""

    fields: Mapping[str, Any]
    summary: Mapping[str, Any]
    notes: Sequence[str] = ()

    def text(self) -> str:
        """Return the summary as aligned rows, leaving out those whose value is None."""
        rows = [(label, value) for label, value in self.summary.items() if value is not None]
        return "\n".join([*aligned(rows), *([""] if self.notes else []), *self.notes])

    def json(self) -> str:
        """Return the fields as one JSON object."""
        return json.dumps(jsonable(self.fields), allow_nan=False)


def aligned(rows: Sequence[Sequence[Any]]) -> list[str]:
    """Return one line a row, with the cells in columns."""
    cells = [[show(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in cells]


def show(value: Any) -> str:
    """Return a value as text: a float to six digits, and with no character that a terminal obeys."""
    text = f"{value:.6g}".replace("nan", "NA") if isinstance(value, float | np.floating) else str(value)
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


def jsonable(value: Any) -> Any:
    """Return `value` in JSON's types: NaN becomes null, and ±∞ "Infinity" or "-Infinity"."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":  # There may be millions.
        items, odd = value.astype(object), ~np.isfinite(value)
        items[odd] = jsonable(value[odd].tolist())
        return items.tolist()
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else json.dumps(value)
    return value
