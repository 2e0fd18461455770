"""``python -m benchmarks [TOPIC ...]`` times fasthc against its comparators, on both back ends.

With ``--write`` the tables also replace those in the manual.
"""

import argparse
import json
import os
import subprocess
import sys
from timeit import timeit

from docs.reproduce import write_table

from .baselines import best_times
from .cases import TOPICS, Call, load, page_of

BACKENDS = ("numba", "cython")
ONE_THREAD = {name: "1" for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")}
HEADER = ("call", "against", "time", "target", "Numba", "Cython")


def times(*calls: Call) -> list[float]:
    """Return each call's best seconds. The calls take turns, as often as fits in a few seconds."""
    calls[0]()  # Compiles.
    best = [timeit(call, number=1) for call in calls]
    if sum(best) > 4:
        return best
    again = best_times(*calls, rounds=min(int(4 / sum(best)), 60), seconds=0.01)
    return [min(pair) for pair in zip(best, again, strict=True)]


def measure(topic: str, match: str) -> None:
    """Print fasthc's seconds and the ratio for each case, as a line of JSON."""
    for case in load(topic, match):
        ours, theirs = times(*case.build())
        print(json.dumps([ours / case.calls, theirs * case.scale / ours]), flush=True)


def run(topic: str, match: str, backend: str) -> list[list[float]]:
    """Measure a topic in a process of its own, since the back end is chosen once."""
    command = [sys.executable, "-m", "benchmarks", topic, "--match", match, "--measure"]
    environment = os.environ | ONE_THREAD | {"FASTHC_BACKEND": backend}
    lines = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout
    return [json.loads(line) for line in lines.splitlines()]


def digits(value: float) -> str:
    """Return a number to two significant digits, or whole."""
    return f"{value:,.0f}" if value >= 9.95 else f"{value:#.2g}"


def duration(seconds: float) -> str:
    """Return a time in a unit that suits it."""
    size, unit = (1e-6, "µs") if seconds < 1e-3 else (1e-3, "ms") if seconds < 1 else (1, "s")
    return f"{digits(seconds / size)} {unit}"


def table(topic: str, match: str, backends: list[str]) -> list[list[str]]:
    """Return one row for each case. A ratio under its target is in bold."""
    results, rows = [run(topic, match, backend) for backend in backends], []
    for case, *found in zip(load(topic, match), *results, strict=True):
        ratios = [f"**{digits(r)}**" if r < (case.target or 0) else digits(r) for _, r in found]
        target = f"{case.target:,.4g}" if case.target else ""
        rows.append([case.call, case.against, duration(found[0][0]), target, *ratios])
    return rows


parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("topics", nargs="*", help=f"any of {', '.join(TOPICS)}; by default all")
choice = parser.add_mutually_exclusive_group()
choice.add_argument("--write", action="store_true", help="update the tables in the manual")
choice.add_argument("--backend", choices=BACKENDS, help="time only this one")
parser.add_argument("--match", default="", help="time only the calls that contain this text")
parser.add_argument("--measure", action="store_true", help=argparse.SUPPRESS)
arguments = parser.parse_args()
if arguments.write and arguments.match:
    parser.error("--write needs whole topics, and --match picks rows")
for name in arguments.topics or TOPICS:
    if arguments.measure:
        measure(name, arguments.match)
        continue
    rows = table(name, arguments.match, [arguments.backend] if arguments.backend else list(BACKENDS))
    print(name, *(" | ".join(row) for row in rows), sep="\n  ", flush=True)
    if arguments.write:
        write_table(page_of(name), name, HEADER, rows)
