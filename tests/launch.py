"""Start Python in other processes, alone or under the real mpiexec."""

import contextlib
import importlib.util
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import fasthc

TIMEOUT = 120  # Only a hang takes this long.


@contextlib.contextmanager
def started(*arguments, ranks=None, env=None, **options):
    """Yield a running ``python *arguments``. Whatever is left of it is ended afterwards."""
    command = [sys.executable, *map(str, arguments)]
    if ranks is not None:
        launcher = shutil.which("mpiexec", path=Path(sys.executable).parent) or shutil.which("mpiexec")
        if not launcher or not importlib.util.find_spec("mpi4py"):
            pytest.skip("MPI is not installed")
        command = [launcher, "-n", str(ranks), *command]
    env = os.environ | {"PYTHONPATH": str(Path(fasthc.__file__).parents[1])} | (env or {})
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        command, env=env, text=True, preexec_fn=_allow_ctrl_c, **streams | options
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def _allow_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # A shell's background jobs inherit it ignored.


def run(*arguments, **options):
    """Run ``python *arguments`` to its end."""
    with started(*arguments, **options) as process:
        out, err = process.communicate(timeout=TIMEOUT)
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def wait_until(condition, process):
    """Return once `condition()` holds, while `process` is still running."""
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.01)
