"""What is timed. Each module here is one section of the table, and lists its rows in ``CASES``."""

from collections.abc import Callable
from typing import NamedTuple

Call = Callable[[], object]


class Case(NamedTuple):
    """One row: the time of a comparator over the time of a fasthc call."""

    call: str  # The fasthc call and its input.
    against: str  # The comparator.
    target: float | None  # The least ratio wanted; 0.5 means "at most twice the comparator's time".
    build: Callable[
        [], tuple[Call, Call]
    ]  # Makes the input; returns the fasthc call and the comparator.
    scale: float = 1.0  # Multiplies the comparator's time, where it does only a part of the job.
