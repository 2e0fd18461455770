"""The before-and-after pairs of docs/drop-in.md, run from the page itself."""

import re
from functools import partial

from docs.reproduce import DOCS

from . import Call, Case

PAGE = "drop-in.md"  # It holds this topic's table too.
TEXT = (DOCS / PAGE).read_text(encoding="utf-8")
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAIR = re.compile(r"(.*)# Before\n(.*)# After\n(.*)assert ", re.DOTALL)


def build(setup: str, before: str, after: str) -> tuple[Call, Call]:
    names = {"__name__": "example"}
    exec(BLOCK.search(TEXT)[1] + setup, names)
    return tuple(partial(exec, compile(code, PAGE, "exec"), names) for code in (after, before))


CASES = [
    Case(section.partition("\n")[0], '"Before"', None, partial(build, *pair.groups()))
    for section in TEXT.split("\n## ")
    if (block := BLOCK.search(section)) and (pair := PAIR.match(block[1]))
]
