"""Act together with the other MPI ranks. A `comm` of None is a process on its own.

Every call of MPI that blocks is inside a `step`, which starts with `agree`. A rank that has failed calls
`agree` too, on leaving `together`, so the others meet its error there instead of waiting for ever.
"""

import contextlib
import math
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from mpi4py import MPI

from .._checks import import_extra
from .._threads import usable_cores

POLL = 0.002  # Seconds between looks at a message. MPI's own waits spin, on a core that has work.
GRACE = 1.0  # Seconds that an interrupted rank waits for the others.
INTERRUPTED = -1  # In place of the number of a rank that failed.
# In order of trust: mpiexec inside a Slurm job starts one Slurm task a node, not one a rank.
LAUNCHER_SIZES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")
ALONE = contextlib.nullcontext()


def check_comm(comm: Any) -> Any:
    """Return `comm`, or None if it has a single rank."""
    if comm is not None and not isinstance(comm, import_extra("mpi4py.MPI", "mpi").Intracomm):
        raise TypeError(f"comm = {comm!r} is not an mpi4py communicator")
    return comm if comm is not None and comm.size > 1 else None


def is_root(comm: Any) -> bool:
    """Return whether this is the process that prints and writes."""
    return comm is None or comm.rank == 0


@contextlib.contextmanager
def launched() -> Iterator[Any]:
    """Give a command its launcher's communicator, or None. Only rank 0 reports an error."""
    comm = _launcher_comm()
    try:
        with together(comm):
            yield comm
    except Exception:
        if is_root(comm):
            raise
        raise SystemExit(2) from None


def _launcher_comm() -> Any:
    size = next((int(os.environ[name]) for name in LAUNCHER_SIZES if name in os.environ), None)
    if size == 1 or (size is None and "PMIX_RANK" not in os.environ):
        return None
    try:
        comm = import_extra("mpi4py.MPI", "mpi").COMM_WORLD
    except RuntimeError as error:  # mpi4py found no MPI library.
        raise ImportError(f"mpi4py does not start: {error}") from error
    started = size or max(comm.size, int(os.environ["PMIX_RANK"]) + 1)
    if started != comm.size:
        raise OSError(
            f"the launcher started {'' if size else 'at least '}{started} processes but MPI sees "
            f"{comm.size}, so each would repeat the whole job; use the mpiexec of the MPI library "
            "that mpi4py loads"
        )
    return check_comm(comm)


def together(comm: Any) -> contextlib.AbstractContextManager[None]:
    """Raise on every rank whatever the block raises on any."""
    return ALONE if check_comm(comm) is None else _together(comm)


@contextlib.contextmanager
def _together(comm: Any) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        if not hasattr(error, "on_every_rank"):
            agree(comm, error)
        raise
    agree(comm)


@contextlib.contextmanager
def step(comm: Any) -> Iterator[None]:
    """Enter a block on every rank or on none, and hold Ctrl-C back until it ends."""
    with deferred_interrupt():
        agree(comm)
        yield


def agree(comm: Any, error: BaseException | None = None) -> None:
    """Wait for every rank. If any brings an error, raise the lowest rank's on all."""
    interrupted, deadline = isinstance(error, KeyboardInterrupt), math.inf
    failed = np.array([INTERRUPTED if interrupted else comm.size if error is None else comm.rank])

    def answered() -> bool:
        nonlocal deadline
        if interrupted or interrupts:
            deadline = min(deadline, time.monotonic() + GRACE)
        return request.Test() or time.monotonic() > deadline

    with deferred_interrupt() as interrupts:
        request = comm.Iallreduce(MPI.IN_PLACE, failed, MPI.MIN)
        wait_for(answered)
        # A request stays open if Ctrl-C has ended some rank outside fasthc, which will never come.
        if request or failed[0] == INTERRUPTED:
            error = error if interrupted else KeyboardInterrupt()
        elif failed[0] < comm.size:
            theirs = comm.bcast(_portable(error, comm.rank), root=int(failed[0]))
            error = error if comm.rank == failed[0] else theirs
        if error is not None:
            error.on_every_rank = True  # type: ignore[attr-defined]
            raise error


def _portable(error: BaseException | None, rank: int) -> BaseException | None:
    """Return a copy of `error` that survives pickling, as not every exception class does."""
    if error is None:
        return None
    try:
        copy = pickle.loads(pickle.dumps(error))
    except Exception:
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    copy.add_note(f"This happened on MPI rank {rank}.")
    return copy


def on_root[Value](comm: Any, compute: Callable[[], Value]) -> Value:
    """Call `compute` on rank 0 alone, and give every rank its value or its error."""
    if comm is None:
        return compute()
    with together(comm):
        value = compute() if is_root(comm) else None
    with step(comm):
        return comm.bcast(value)


def broadcast(comm: Any, values: NDArray[Any]) -> None:
    """Overwrite `values` with rank 0's, in pieces because MPI 3 counts in 32 bits."""
    raw = values.reshape(-1).view(np.uint8)
    for start in range(0, raw.size, 2**30):
        comm.Bcast(raw[start : start + 2**30])


def share_of_node(comm: Any) -> tuple[int, int]:
    """Return the ranks on this node, and this one's threads: a core goes to one rank that may use it."""
    cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(usable_cores()))
    with step(comm):
        node = comm.Split_type(MPI.COMM_TYPE_SHARED)
        share = node.size, deal_cores(node.allgather(cores), node.rank)
        node.Free()
    return share


def deal_cores(allowed: list[set[int]], rank: int) -> int:
    """Return how many cores fall to `rank`, given the cores that each rank of its node may use."""
    claims = [[r for r, cores in enumerate(allowed) if core in cores] for core in sorted(allowed[rank])]
    return max(1, sum(ranks[turn % len(ranks)] == rank for turn, ranks in enumerate(claims)))


def wait_for[Value](look: Callable[[], Value]) -> Value:
    """Return the first true result of `look`, leaving the core to others meanwhile."""
    pause = POLL / 64
    while not (found := look()):
        time.sleep(pause := min(2 * pause, POLL))
    return found


class Interrupts(list[int]):
    """A handler of signals that only lists them."""

    def __call__(self, number: int, frame: Any) -> None:
        """Note one."""
        self.append(number)


@contextlib.contextmanager
def deferred_interrupt() -> Iterator[Interrupts]:
    """List each Ctrl-C, which could cut an exchange in half, and raise it after the outermost block."""
    main = threading.current_thread() is threading.main_thread()
    handler = signal.getsignal(signal.SIGINT) if main else None
    interrupts = handler if isinstance(handler, Interrupts) else Interrupts()
    if handler is not signal.default_int_handler:
        yield interrupts
        return
    signal.signal(signal.SIGINT, interrupts)
    try:
        yield interrupts
    finally:
        signal.signal(signal.SIGINT, handler)
    if interrupts:
        raise KeyboardInterrupt
