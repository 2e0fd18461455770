"""A new process that imports fasthc and makes one small call. A cold one has an empty Numba cache."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial

from . import Case


def start(call, cold):
    with tempfile.TemporaryDirectory() as folder:
        cache = {"NUMBA_CACHE_DIR": folder} if cold else {}
        script = f"import fasthc; fasthc.{call}"
        subprocess.run([sys.executable, "-c", script], env=os.environ | cache, check=True)


def case(name, call, cold, seconds):
    def build():
        return partial(start, call, cold), partial(time.sleep, 0.05)

    return Case(f"`{name}`, {'cold' if cold else 'warm'}", f"{seconds} s", 1, build, seconds / 0.05)


CALLS = {
    "statistic": "statistic([0.01, 0.4, 0.7])",
    "detect": "detect([0.01, 0.4, 0.7])",
    "simulate": "simulate(fasthc.NormalMixture(100), replicates=10)",
}
CASES = [case(*pair, *state) for pair in CALLS.items() for state in ((False, 0.6), (True, 10))]
