"""What test_ranks.py runs under mpiexec: ``python on_ranks.py SCENARIO FOLDER``.

Each rank writes what it saw to FOLDER/<rank>.json.
"""

import itertools
import json
import os
import signal
import sys
import time
from pathlib import Path

import numpy as np

from fasthc.jobs import driver, ranks
from fasthc.jobs.driver import Driver


def squares(start, stop):
    return np.arange(start, stop) ** 2


def slow_squares(start, stop):
    time.sleep(0.002 * (stop - start))
    return squares(start, stop)


def results(comm):
    def worker(start, stop):
        time.sleep(0.002 * (stop - start) * (10 if comm.rank == 1 else 1))
        return np.full(stop - start, comm.rank)

    comm.isend("the caller's own", 0) if comm.rank == 1 else None
    job = Driver(None, 1 + comm.rank % 2, comm)
    seen = {
        "seed": job.seed,
        "threads": Driver(comm=comm).threads,
        "rows": job.rows("rows", squares, (5000,), int).tolist(),
        "one": job.rows("one", squares, (1,), int).tolist(),
        "counts": job.counts("counts", lambda row, a, b: row * squares(a, b).sum(), (7,), 999).tolist(),
        "workers": job.rows("workers", worker, (400,), int).tolist(),
        "message": comm.recv(source=1) if comm.rank == 0 else None,
    }
    driver.MANY_RANKS = 2
    return seen | {"directed": job.rows("directed", worker, (50,), int).tolist()}


class Awkward(Exception):
    def __init__(self, first, second):  # Unpickling passes one argument, and fails.
        super().__init__(f"{first} and {second}")


def errors(comm):
    def failing(rank, error):
        def work(start, stop):
            if comm.rank == rank:
                raise error
            return slow_squares(start, stop)

        return lambda: Driver(0, 2, comm).rows("endless", work, (10**6,))

    def between_stages():
        with ranks.together(comm):
            job = Driver(0, 1, comm)
            if comm.rank == 2:
                raise KeyError("between")
            job.rows("rows", squares, (9,))

    def full_disk():
        (folder := FOLDER / "gone").mkdir(exist_ok=True)
        job = Driver(0, 1, comm, path=folder / "out.npz")
        ranks.on_root(comm, folder.rmdir)
        job.rows("endless", slow_squares, (10**6,))

    attempts = {
        "root": failing(0, ZeroDivisionError("on the root")),
        "other": failing(2, ValueError("on another")),
        "awkward": failing(1, Awkward("this", "that")),
        "exit": failing(1, SystemExit("leaving")),
        "option": lambda: Driver(0, 0 if comm.rank == 1 else 1, comm),
        "shape": lambda: Driver(0, 1, comm).rows("rows", squares, (5 + comm.rank,)),
        "path": lambda: Driver(0, 1, comm, path=FOLDER / "absent" / "out.npz"),
        "memory": lambda: Driver(0, 1, comm).rows("rows", squares, (10**14,)),
        "between": between_stages,
        "disk": full_disk,
    }
    seen = {}
    for name, attempt in attempts.items():
        try:
            attempt()
        except BaseException as error:
            seen[name] = f"{type(error).__name__}: {error} {getattr(error, '__notes__', '')}"
    return seen | {"afterwards": Driver(0, 1, comm).rows("rows", squares, (4,), int).tolist()}


def endless(comm):
    def work(start, stop):
        (FOLDER / f"working{comm.rank if comm else 0}").touch()
        return slow_squares(start, stop)

    try:
        Driver(0, int(os.environ["WORKERS"]), comm).rows("endless", work, (10**6,))
    except KeyboardInterrupt:
        return {"interrupted": time.time()}


def interrupted_anywhere(comm):
    """Press Ctrl-C on one rank at each line of the job that it is the first time on."""
    ranks.GRACE, stopped = 60, {}
    for victim in range(comm.size):
        tried = set()
        for attempt in itertools.count():
            pressed = []

            def trace(frame, event, _, tried=tried, pressed=pressed):
                place = frame.f_code, frame.f_lineno, frame.f_back.f_lineno, frame.f_back.f_back.f_lineno
                if event == "line" and not pressed and place not in tried:
                    tried.add(place)
                    pressed.append(place)
                    signal.raise_signal(signal.SIGINT)
                return trace if frame.f_code.co_filename in (ranks.__file__, driver.__file__) else None

            try:
                with ranks.together(comm):
                    sys.settrace(trace if comm.rank == victim else None)
                    try:
                        Driver(0, 1, comm).rows("rows", squares, (4,))
                    finally:
                        sys.settrace(None)
            except KeyboardInterrupt:
                continue
            stopped[victim] = attempt
            assert not pressed
            break
    return stopped


def cold_cache(comm):
    from fasthc import block_chi2
    from fasthc.kernels.compiler import backend_name

    # Ranks that store different versions of one kernel at once could load each other's code.
    dtypes = ["f4", "f8"][:: -1 if comm and comm.rank % 2 else 1]
    sums = [block_chi2(np.arange(4, dtype=dtype), 2).tolist() for dtype in dtypes]
    return {"sums": sums, "backend": backend_name()}


if __name__ == "__main__":
    FOLDER = Path(sys.argv[2])
    with ranks.launched() as world:
        outcome = globals()[sys.argv[1]](world)
        (FOLDER / f"{world.rank if world else 0}.json").write_text(json.dumps(outcome))
