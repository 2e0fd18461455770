import json
import signal
import time
from pathlib import Path

import launch
import numpy as np
import pytest

from fasthc._threads import usable_cores
from fasthc.jobs.crew import Piece
from fasthc.jobs.dispatch import joined
from fasthc.jobs.driver import Driver
from fasthc.jobs.ranks import deal_cores
from fasthc.kernels.compiler import backend_name

SCRIPT = Path(__file__).with_name("on_ranks.py")


def seen_by_ranks(scenario, folder, ranks, **options):
    done = launch.run(SCRIPT, scenario, folder, ranks=ranks, **options)
    assert done.returncode == 0, done.stderr
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in range(ranks)]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return seen_by_ranks("results", tmp_path_factory.mktemp("results"), 3)


@pytest.fixture(scope="module")
def errors(tmp_path_factory):
    return seen_by_ranks("errors", tmp_path_factory.mktemp("errors"), 3)


def test_every_rank_gets_the_whole_result_and_one_seed(results):
    for seen in results:
        assert seen["seed"] == results[0]["seed"]
        assert seen["rows"] == [i * i for i in range(5000)]
        assert seen["one"] == [0]
        assert seen["counts"] == [row * sum(i * i for i in range(999)) for row in range(7)]


def test_a_slow_rank_gets_less_work(results):
    share = np.bincount(results[0]["workers"], minlength=3)
    assert 0 < share[1] < min(share[0], share[2])


@pytest.mark.parametrize(
    ("depth", "values", "expected"),
    [
        (1, [[9], [1, 2, 3], [4, 5]], [[1, 2, 3, 4, 5], [9]]),
        (2, [[9], [1, 2], [4, 5]], [[1, 6, 5], [9]]),
        (100, [[9], [1], [4]], [[5], [9]]),
    ],
)
def test_a_rank_joins_its_consecutive_pieces(depth, values, expected):
    pieces = [
        Piece(*span, np.array(x)) for span, x in zip([(6, 7), (0, 3), (3, 5)], values, strict=True)
    ]
    found = joined(pieces, depth)
    assert [piece[:2] for piece in found] == [(0, 5), (6, 7)]
    assert [piece.values.tolist() for piece in found] == expected


def test_rank_0_of_many_only_directs(results):
    assert 0 not in results[0]["directed"]


def test_the_callers_messages_are_left_alone(results):
    assert results[0]["message"] == "the caller's own"


def test_ranks_share_the_cores(results):
    assert sum(seen["threads"] for seen in results) == max(3, usable_cores())


@pytest.mark.parametrize(
    ("allowed", "shares"),
    [
        ([range(8)] * 3, [3, 3, 2]),
        ([range(2)] * 4, [1, 1, 1, 1]),
        ([range(4), range(4, 8)], [4, 4]),
        ([range(4), range(4, 8)] * 2, [2, 2, 2, 2]),  # Bound to sockets.
    ],
)
def test_cores_are_dealt_to_the_ranks_that_may_use_them(allowed, shares):
    assert [
        deal_cores([set(cores) for cores in allowed], rank) for rank in range(len(allowed))
    ] == shares


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("root", "ZeroDivisionError: on the root"),
        ("other", "ValueError: on another"),
        ("awkward", "Awkward: this and that"),
        ("exit", "SystemExit: leaving"),
        ("option", "workers = 0"),
        ("shape", "the ranks were given different jobs"),
        ("path", "cannot be written"),
        ("memory", "on each of 3 ranks needs 2,400,000.0 GB"),
        ("between", "KeyError: 'between'"),
        ("disk", "FileNotFoundError"),
    ],
)
def test_an_error_on_one_rank_is_raised_on_all(errors, name, message):
    assert all(message in seen[name] for seen in errors)


def test_an_error_names_its_rank_and_leaves_the_communicator_usable(errors):
    assert "MPI rank 2" in errors[0]["other"]
    assert all(seen["afterwards"] == [0, 1, 4, 9] for seen in errors)


@pytest.mark.parametrize(("ranks", "workers"), [(None, 1), (None, 3), (2, 1)])
def test_ctrl_c_stops_within_a_second(tmp_path, ranks, workers):
    with launch.started(SCRIPT, "endless", tmp_path, ranks=ranks, env={"WORKERS": str(workers)}) as job:
        launch.wait_until(lambda: len(list(tmp_path.glob("working*"))) == (ranks or 1), job)
        pressed = time.time()
        job.send_signal(signal.SIGINT)
        job.communicate(timeout=launch.TIMEOUT)
    for rank in range(ranks or 1):
        assert json.loads((tmp_path / f"{rank}.json").read_text())["interrupted"] < pressed + 1


def test_ctrl_c_at_any_line_stops_every_rank(tmp_path):
    first, second = seen_by_ranks("interrupted_anywhere", tmp_path, 2)
    assert first == second
    assert min(first.values()) > 100


def test_many_ranks_start_on_one_cold_cache(tmp_path):
    if backend_name() != "numba":
        pytest.skip("only Numba has a cache")
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    expected = {"sums": [[1, 13]] * 2, "backend": "numba"}
    assert seen_by_ranks("cold_cache", tmp_path, 4, env=cache) == [expected] * 4
    written = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.nbc")}
    assert seen_by_ranks("cold_cache", tmp_path, 1, env=cache) == [expected]
    assert written and written == {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.nbc")}


@pytest.mark.parametrize("variable", ["OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"])
def test_a_launcher_of_another_mpi_is_refused(tmp_path, variable):
    pytest.importorskip("mpi4py")
    done = launch.run(SCRIPT, "results", tmp_path, env={variable: "4"})
    assert done.returncode != 0
    assert "the launcher started 4 processes but MPI sees 1" in done.stderr


def test_comm_must_be_a_communicator():
    pytest.importorskip("mpi4py")
    with pytest.raises(TypeError, match="comm = 'world' is not"):
        Driver(comm="world")
