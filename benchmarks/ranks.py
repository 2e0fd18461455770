"""Time a call on two MPI ranks, without the time that they take to start."""

import atexit
import subprocess
import sys
from pathlib import Path

from .cases import Call

# Makes the call once for each line that it reads, and answers with a line.
PROGRAM = """
import sys
from mpi4py.MPI import COMM_WORLD as comm
from fasthc import *
from fasthc.jobs.ranks import on_root
while on_root(comm, sys.stdin.readline):
    {}
    on_root(comm, lambda: print(flush=True))
"""


def on_two_ranks(call: str) -> Call:
    """Return a function that runs `call`, an expression in fasthc's names and ``comm``."""
    launcher = Path(sys.executable).with_name("mpiexec")
    command = [str(launcher), "-n", "2", sys.executable, "-c", PROGRAM.format(call)]
    job = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    atexit.register(job.communicate)
    return lambda: (job.stdin.write(b"\n"), job.stdout.readline()[0])  # type: ignore[union-attr]
