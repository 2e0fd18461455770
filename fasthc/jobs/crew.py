"""The threads of one rank, working through a backlog of numbered tasks in chunks of even duration."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from numpy.typing import NDArray

from .._threads import Team

Span = tuple[int, int]  # The tasks from start up to stop.
Work = Callable[[int, int], NDArray[Any]]
CHUNK_SECONDS = 0.02  # Hides the cost of a call, and leaves room for tasks 50 times slower.
CHUNK_GROWTH = 16
GRAIN = 0.5e-3  # Seconds of work that are not worth a thread.
PATIENCE = 0.3  # Seconds for which a stopped crew waits for the tasks in hand.


class Piece(NamedTuple):
    """What a span of tasks gave."""

    start: int
    stop: int
    values: NDArray[Any]

    def rows(self, depth: int) -> slice:
        """Return the rows of the result that `values` adds to, if each sums `depth` tasks."""
        return slice(self.start // depth, (self.stop - 1) // depth + 1)


def head_start(work: Work, total: int) -> tuple[list[Piece], int]:
    """Work on the calling thread for about GRAIN. Return the pieces, and how many tasks take so long."""
    pieces: list[Piece] = []
    done, count, began = 0, 1, time.perf_counter()
    while True:
        stop = min(done + count, total)
        pieces.append(Piece(done, stop, work(done, stop)))
        done, spent = stop, max(time.perf_counter() - began, 1e-9)
        grain = math.ceil(GRAIN * done / spent)
        if done == total or (spent > GRAIN and total - done > 2 * grain):
            return pieces, grain
        count = min(CHUNK_GROWTH * done, 2 * grain)


class Backlog:
    """The tasks that nobody has started. While it is open, more may come."""

    def __init__(self, spans: Iterable[Span] = (), *, is_open: bool = False) -> None:
        self._spans: deque[Span] = deque()
        self._changed = threading.Condition()
        self.size = self.waiting = 0
        self.add(spans, is_open=is_open)

    def add(self, spans: Iterable[Span], *, is_open: bool) -> None:
        """Append tasks."""
        with self._changed:
            for start, stop in spans:
                self._spans.append((start, stop))
                self.size += stop - start
            self.is_open = is_open
            self._changed.notify_all()

    def take(self, count: int, takers: int, least: int = 1) -> Span | None:
        """Remove up to `count` consecutive tasks: fewer near the end, so that `takers` end together."""
        with self._changed:
            self.waiting += 1
            self._changed.wait_for(lambda: self.size or not self.is_open)
            self.waiting -= 1
            if not self.size:
                return None
            start, stop = self._spans.popleft()
            cut = min(stop, start + max(least, min(count, self.size // takers)))
            if cut < stop:
                self._spans.appendleft((cut, stop))
            self.size -= cut - start
            return start, cut

    def cancel(self) -> None:
        """Drop every task."""
        with self._changed:
            self._spans.clear()
            self.size = 0
            self.add((), is_open=False)


class Crew(Team[Piece]):
    """Threads that empty a backlog, while the calling thread is free to talk, save and draw progress."""

    def __init__(self, work: Work, grain: int, backlog: Backlog, threads: int, takers: int) -> None:
        super().__init__()
        self.backlog, self._work, self._grain, self._takers = backlog, work, grain, takers
        self.rates = [0.0] * threads  # Each thread's latest tasks a second.
        self._deadline = float("inf")

    def pieces(self, thread: int = 0) -> Iterator[Piece]:
        """Work on the calling thread."""
        count = 1
        while span := self.backlog.take(count, self._takers, self._grain):
            began, size = time.perf_counter(), span[1] - span[0]
            values = self._work(*span)
            self.rates[thread] = size / max(time.perf_counter() - began, 1e-9)
            count = min(CHUNK_GROWTH * max(count, size), int(self.rates[thread] * CHUNK_SECONDS))
            yield Piece(*span, values)

    def start(self) -> None:
        """Work in the background. If the tasks may be quick, one thread has GRAIN to do them all."""
        for thread in range(len(self.rates)):
            if thread == 1 and self._grain == 1:
                self.wait(GRAIN)
            if self.backlog.size or self.backlog.is_open:
                self.hire(self.pieces(thread))

    def stop(self, error: BaseException | None = None) -> None:
        """Start no more tasks, and remember the first error."""
        super().stop(error)
        self._deadline = min(self._deadline, time.monotonic() + PATIENCE)
        self.backlog.cancel()

    def wait(self, seconds: float | None = None) -> bool:
        """Wait for the crew to end, and return whether it has, or was stopped long enough ago."""
        return super().wait(seconds) or time.monotonic() > self._deadline

    def collect(self) -> list[Piece]:
        """Remove the pieces finished so far."""
        return [self.finished.get() for _ in range(self.finished.qsize())]
