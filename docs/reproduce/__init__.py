"""Redraw the figures and tables of the manual. Each module here has a ``main(data)``."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent
FIGURES = DOCS / "figures"


def write_table(page: str, name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Replace what stands between ``<!-- name -->`` and ``<!-- end -->`` in a page with a table."""
    lines = [header, ["---"] * len(header), *rows]
    table = "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
    path, start, end = DOCS / page, f"<!-- {name} -->\n", "<!-- end -->"
    pattern = re.compile(f"{re.escape(start)}.*?{end}", re.DOTALL)
    text, found = pattern.subn(lambda _: f"{start}{table}{end}", path.read_text(encoding="utf-8"))
    if not found:
        raise LookupError(f"{page} has no place for the table {name!r}")
    path.write_text(text, encoding="utf-8")
