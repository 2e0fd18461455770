"""Run numbered tasks on threads and MPI ranks, with one seed, progress and checkpoints.

A task's result must depend only on its number and the seed. Then no split of the work, and no
interruption, changes a bit of the answer.
"""

import math
import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._checks import check_flag, check_memory
from .._threads import check_workers
from . import dispatch, ranks
from .crew import Backlog, Crew, Piece, Work, head_start
from .ledger import Checkpoint, Ledger
from .seeds import check_seed, fresh_seed
from .store import FilePath

MANY_RANKS = 32  # From here on rank 0 only directs: work that holds the GIL would delay its answers.
ROUNDS = 4  # With no more tasks than this for each thread, a slow first one must not run alone.


class Driver:
    """One job: its `seed`, its threads and ranks, and optionally its file.

    Every rank makes the same calls, inside ``with ranks.together(comm)``, and gets the same results.
    With a `path`, the job resumes from its checkpoint, provided that the `content` and `parameters`
    are the same. If it has already finished, `stored` holds the file's fields.
    """

    def __init__(
        self,
        rng: Any = None,
        workers: int = -1,
        comm: Any = None,
        *,
        path: FilePath | None = None,
        content: str = "result",
        parameters: Mapping[str, Any] | None = None,
        overwrite: bool = False,
    ) -> None:
        self.comm = ranks.check_comm(comm)
        with ranks.together(self.comm):
            self.threads, seed = check_workers(workers), check_seed(rng)
            check_flag("overwrite", overwrite)
            if path is not None and not isinstance(path, str | os.PathLike):
                raise TypeError(f"out = {path!r} is not a path")
            if overwrite and path is None:
                raise ValueError("overwrite applies only with a file to write")
        self._node_ranks = 1
        if self.comm is not None:
            self._node_ranks, share = ranks.share_of_node(self.comm)
            self.threads = share if workers == -1 else self.threads
        self._checkpoint: Checkpoint | None = None
        if path is not None and ranks.is_root(self.comm):
            seeded = {} if seed is None else {"seed": seed}  # With none given, the file's continues.
            self._checkpoint = Checkpoint(path, content, {**(parameters or {}), **seeded})
        self.seed, self.stored = ranks.on_root(self.comm, lambda: self._begin(seed, overwrite))

    def _begin(self, seed: int | None, overwrite: bool) -> tuple[int, dict[str, Any] | None]:
        seed = fresh_seed() if seed is None else seed
        if self._checkpoint is None:
            return seed, None
        stored = self._checkpoint.resume(overwrite)
        return (stored or self._checkpoint.state).setdefault("seed", seed), stored

    def rows(
        self,
        name: str,
        work: Work,
        shape: tuple[int, ...],
        dtype: DTypeLike = np.float64,
        grain: int | None = 1,
    ) -> NDArray[Any]:
        """Return the array whose rows from start up to stop are ``work(start, stop)``.

        `name` labels the progress bar and the stage's part of the checkpoint. `grain` tasks are known
        to be too quick to be worth sharing out; with None the tasks are alike, and the first are timed.
        """
        return self._stage(name, work, shape, dtype, 1, grain)

    def counts(
        self,
        name: str,
        work: Callable[[int, int, int], Any],
        shape: tuple[int, ...],
        replicates: int,
        dtype: DTypeLike = np.int64,
    ) -> NDArray[Any]:
        """Return the array whose rows are sums of ``work(row, start, stop)`` over all replicates.

        The terms are integers, whose sum does not depend on how the replicates were split.
        """
        if shape[0] * replicates >= 2**63:
            raise ValueError(f"replicates = {replicates} in each of {shape[0]} cells is over 2⁶³ in all")

        def by_row(start: int, stop: int) -> NDArray[Any]:
            first, last = start // replicates, (stop - 1) // replicates
            terms = [
                work(row, max(start - row * replicates, 0), min(stop - row * replicates, replicates))
                for row in range(first, last + 1)
            ]
            return np.array(terms, dtype)

        return self._stage(name, by_row, shape, dtype, replicates, 1)

    def map[Value](self, name: str, work: Callable[[int], Value], count: int) -> list[Value]:
        """Return ``work(task)`` for each task. Results of any type need a job with no ranks or file."""
        results: dict[int, Value] = {}

        def keep(start: int, stop: int) -> NDArray[Any]:
            results.update((task, work(task)) for task in range(start, stop))
            return np.zeros(stop - start)

        self.rows(name, keep, (count,))
        return [results.pop(task) for task in range(count)]

    def check_memory(self, what: str, size: float) -> None:
        """Refuse `what` if this node cannot hold `size` bytes on each of its ranks."""
        each = f" on each of {self._node_ranks} ranks" if self._node_ranks > 1 else ""
        check_memory(what + each, size * self._node_ranks)

    def finish(self, fields: Mapping[str, Any]) -> None:
        """Write the job's file, if it has one: `fields`, the parameters and the seed."""
        with ranks.together(self.comm):
            if self._checkpoint is not None:
                self._checkpoint.finish(fields)

    def _stage(
        self,
        name: str,
        work: Work,
        shape: tuple[int, ...],
        dtype: DTypeLike,
        depth: int,
        grain: int | None,
    ) -> NDArray[Any]:
        total, early = shape[0] * depth, list[Piece]()
        if total and self.comm is None and self._checkpoint is None:
            if grain is None and (self.threads == 1 or total > ROUNDS * self.threads):
                early, grain = head_start(work, total)
                if early[-1].stop == total:
                    return np.concatenate([piece.values for piece in early], dtype=dtype)
            elif total <= (grain or 1):
                return np.asarray(work(0, total), dtype)
        grain = grain or 1
        job = (name, shape, depth)
        first = ranks.on_root(self.comm, lambda: job)
        with ranks.together(self.comm):
            if job != first:
                raise ValueError(f"the ranks were given different jobs: {first} and {job}")
            self.check_memory(f"a result of shape {shape}", math.prod(shape) * np.dtype(dtype).itemsize)
            values = np.zeros(shape, dtype)
            ledger = Ledger(name, values, depth, self._checkpoint)
        complete = False
        try:
            if self.comm is None:
                ledger.record(early)
                self._run_alone(work, grain, ledger)
            else:
                with ranks.step(self.comm):
                    self._run_on_ranks(work, grain, ledger, depth)
                    ranks.broadcast(self.comm, values)
            complete = True
        finally:
            ledger.close(complete)
        return values

    def _run_alone(self, work: Work, grain: int, ledger: Ledger) -> None:
        backlog = Backlog(ledger.missing())
        threads = max(1, min(self.threads, backlog.size // grain))
        crew = Crew(work, grain, backlog, threads, takers=threads)
        if threads == 1 and self._checkpoint is None:  # Else a slow disk would hold up the work.
            for piece in crew.pieces():
                ledger.record([piece])
            return
        try:
            crew.start()
            while not crew.wait(0.05):
                ledger.record(crew.collect())
            ledger.record(crew.collect())
        finally:
            crew.stop()
            ranks.wait_for(lambda: crew.wait(0.05))
        if crew.error is not None:
            raise crew.error

    def _run_on_ranks(self, work: Work, grain: int, ledger: Ledger, depth: int) -> None:
        private = self.comm.Dup()  # Keeps these messages apart from the caller's own.
        if private.rank == 0:
            threads = self.threads if private.size < MANY_RANKS else 0
            crew = Crew(work, grain, Backlog(ledger.missing()), threads, threads * private.size)
            dispatch.lead(private, crew, ledger.record)
        else:
            crew = Crew(work, grain, Backlog(is_open=True), self.threads, self.threads)
            dispatch.follow(private, crew, depth)
        private.Free()
        ranks.agree(self.comm, crew.error)
