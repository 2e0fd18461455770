"""What is timed. Each module here is one section of the table, and lists its rows in ``CASES``."""

import importlib
import pkgutil
from collections.abc import Callable
from typing import NamedTuple

Call = Callable[[], object]
TOPICS = [module.name for module in pkgutil.iter_modules(__path__)]


class Case(NamedTuple):
    """One row: the time of a comparator over the time of a fasthc call."""

    call: str  # The fasthc call and its input.
    against: str  # The comparator.
    target: float | None  # The least ratio wanted; 0.5 means "at most twice the comparator's time".
    build: Callable[[], tuple[Call, Call]]  # Makes the input; returns the call and the comparator.
    scale: float = 1.0  # Multiplies the comparator's time, where it does only a part of the job.
    calls: int = 1  # How many calls each side makes in one go; the time shown is for one.


def load(topic: str, match: str = "") -> list[Case]:
    """Return the cases of a topic whose call contains `match`."""
    return [case for case in importlib.import_module(f".{topic}", __name__).CASES if match in case.call]


def page_of(topic: str) -> str:
    """Return the page of the manual that holds a topic's table."""
    return getattr(importlib.import_module(f".{topic}", __name__), "PAGE", "performance.md")
