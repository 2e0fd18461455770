"""Spread work over the threads of one process."""

import itertools
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from queue import SimpleQueue
from typing import Any

from ._checks import check_count

AHEAD = 4  # Tasks for each thread that `thread_map` runs ahead of its consumer.
_local = threading.local()


def usable_cores() -> int:
    """Return how many cores this process may run on."""
    return os.process_cpu_count() or 1


def check_workers(workers: Any) -> int:
    """Return the number of threads that `workers` asks for; −1 is every usable core."""
    if workers == 1 and type(workers) is int:
        return 1
    return usable_cores() if workers == -1 else check_count("workers", workers, 1, 4096)


class Team[Result]:
    """Threads that put their results in `finished`, until they run out, one fails or `stop` is called.

    They are daemons, so that a slow task need not hold up an exit.
    """

    def __init__(self) -> None:
        self.finished: SimpleQueue[Result] = SimpleQueue()
        self.error: BaseException | None = None
        self.stopped = False
        self._threads: list[threading.Thread] = []

    def hire(self, results: Iterator[Result]) -> None:
        """Start a thread that works through `results`."""
        thread = threading.Thread(target=self._run, args=(results,), daemon=True)
        thread.start()
        self._threads.append(thread)

    def _run(self, results: Iterator[Result]) -> None:
        _local.team = self
        try:
            for result in results:
                self.finished.put(result)
                if self.stopped:
                    break
        except Abandoned:
            pass  # Not an error: it could hide the one, on another rank, that stopped the team.
        except BaseException as error:
            self.stop(error)

    def stop(self, error: BaseException | None = None) -> None:
        """End each thread after its task in hand, and remember the first error."""
        self.error, self.stopped = self.error or error, True

    def wait(self, seconds: float | None = None) -> bool:
        """Wait for the threads to end, up to `seconds` for each, and return whether they have."""
        while self._threads:
            self._threads[-1].join(seconds)
            if self._threads[-1].is_alive():
                return False
            self._threads.pop()
        return True


class Abandoned(BaseException):
    """Cuts short a task whose team has stopped. It must pass a user's ``except Exception``."""


def thread_map[Task, Result](
    work: Callable[[Task], Result], tasks: Iterable[Task], workers: int
) -> Iterator[Result]:
    """Yield ``work(task)`` for each task in order, from `workers` threads.

    Only a few tasks run ahead of the consumer, so an error or Ctrl-C ends the work within one
    task's time, or sooner if that task is itself a map. The threads end with the call, which keeps
    forking safe.
    """
    if workers > 1:
        first = list(itertools.islice(tasks := iter(tasks), workers))
        workers, tasks = len(first), itertools.chain(first, tasks)
    outer = getattr(_local, "team", None)
    # Not `map`, which would take a StopIteration from `work` for the end of the tasks.
    for result in _team_map(work, tasks, workers) if workers > 1 else (work(task) for task in tasks):
        yield result
        if outer is not None and outer.stopped:
            raise Abandoned


def _team_map[Task, Result](
    work: Callable[[Task], Result], tasks: Iterable[Task], workers: int
) -> Iterator[Result]:
    waiting: SimpleQueue[tuple[int, Task] | None] = SimpleQueue()
    team: Team[tuple[int, Any]] = Team()
    outcomes: dict[int, Any] = {}

    def attempt(job: Any) -> tuple[int, Any]:
        try:
            return job[0], (work(job[1]), None)
        except BaseException as error:  # Raised in its turn, so that threads do not change which.
            return job[0], (None, error)

    def result_of(number: int) -> Result:
        while number not in outcomes:
            outcomes.update([team.finished.get()])
        result, error = outcomes.pop(number)
        if error is not None:
            raise error
        return result

    ahead = AHEAD * workers
    try:
        for number, task in enumerate(tasks):
            waiting.put((number, task))
            if number < workers:
                team.hire(map(attempt, iter(waiting.get, None)))
            if number >= ahead:
                yield result_of(number - ahead)
        for rest in range(max(number + 1 - ahead, 0), number + 1):
            yield result_of(rest)
    finally:
        team.stop()
        for _ in range(workers):
            waiting.put(None)
        team.wait()
