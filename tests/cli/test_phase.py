import json
import signal

import launch
import numpy as np
import pytest

import fasthc
from fasthc.cli import main
from fasthc.jobs import store


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def phase(words):
    return main(["phase", "--out", "map.npz", *words.split()])


def test_the_file_holds_the_librarys_map_and_its_parameters(capsys):
    words = "--n 1e3 --beta 0.6 0.8 --grid 3 --method hc ks --alpha0 0.5 0.1 --sigma 2 --level 0.1"
    assert phase(f"{words} --replicates 50 --seed 4 --json") == 0
    options = {"alpha0": [0.5, 0.1], "sigma": 2, "level": 0.1, "replicates": 50, "rng": 4}
    expected = fasthc.phase_diagram(1000, ["hc", "ks"], grid=([0.6, 0.8], 3), **options)
    with np.load("map.npz", allow_pickle=False) as file:
        assert file["format_version"] == store.FORMAT_VERSION
        for name, value in expected.fields().items():
            assert np.array_equal(file.get(name), value), name
    assert json.loads(capsys.readouterr().out)["error"] == expected.error.tolist()


def test_a_finished_map_can_be_drawn_later(capsys):
    image = pytest.importorskip("matplotlib.image")
    assert phase("--n 100 --grid 4") == phase("--n 100 --grid 4 --plot map.png") == 0
    assert image.imread("map.png").std() > 0.1
    assert "n = 100" in capsys.readouterr().out


def test_classification():
    assert phase("--p 100 --theta 0.3 --grid 2 --replicates 5 --seed 1") == 0
    expected = fasthc.classification_diagram(100, theta=0.3, grid=2, replicates=5, rng=1)
    np.testing.assert_equal(fasthc.load_diagram("map.npz").fields(), expected.fields())


def test_another_jobs_file_needs_overwrite(capsys):
    assert [phase(f"--grid 2 --n {n}") for n in (50, 60)] == [0, 2]
    assert "map.npz was made with n = 50, not 60; --overwrite" in capsys.readouterr().err
    assert phase("--grid 2 --n 60 --overwrite") == 0
    assert fasthc.load_diagram("map.npz").n == 60


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--grid 5", "--n --p is required"),
        ("--n 100 --grid 0", "grid = 0"),
        ("--n 100 --beta 0.2", "beta[0] = 0.2 is outside"),
        ("--n 100 --beta 0.6 --r 0.2 --grid 3", "--grid does not apply"),
        ("--n 100 --theta 0.2", "--theta applies with --p"),
        ("--p 100 --sigma 2", "--sigma applies with --n"),
        ("--n 100 --alpha0 0.1 0.2", "as many of --method"),
        ("--n 100 --replicates 1e12 --plot absent/map.png", "cannot be written"),
        ("--n 100 --replicates 1e12 --plot map.npz", "both name"),
    ],
)
def test_mistakes_are_one_line_before_any_work(capsys, tmp_path, words, message):
    assert phase(words) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not list(tmp_path.iterdir())


def test_a_mistake_under_mpiexec_is_reported_once():
    done = launch.run("-m", "fasthc", "phase", "--n", 100, "--out", "absent/map.npz", ranks=2)
    assert done.returncode == 2
    assert done.stderr.count("cannot be written") == 1


# The command, slowed so that it is certain to be caught in the middle.
SLOWED = """
import sys, time
from fasthc.cli import main
from fasthc.jobs import driver, ledger
ledger.SAVE_SECONDS, counts = 0.02, driver.Driver.counts
driver.Driver.counts = lambda self, name, work, *rest: counts(
    self, name, lambda row, a, b: time.sleep((b - a) * 1e-4) or work(row, a, b), *rest
)
sys.exit(main())
"""


def test_a_killed_run_resumes_on_any_ranks_with_the_same_bits(tmp_path):
    command = "phase --n 1000 --grid 6 --replicates 300 --cutoff optimal --workers 1 --out map.npz"
    words = command.split()
    checkpoint, seen = tmp_path / "map.npz.checkpoint", [0]

    def tasks_done():
        state = store.read(checkpoint, "phase diagram checkpoint") if checkpoint.exists() else {}
        return sum(np.diff(spans).sum() for name, spans in state.items() if name.endswith("_done"))

    def has_advanced():
        seen.append(tasks_done())
        return seen[-1] > goal

    for ranks, ending, goal in [(None, signal.SIGKILL, 2000), (2, signal.SIGTERM, 12_000)]:  # noqa: B007
        with launch.started("-c", SLOWED, *words, ranks=ranks) as job:
            launch.wait_until(has_advanced, job)
            job.send_signal(ending)
            job.communicate(timeout=launch.TIMEOUT)
        assert not (tmp_path / "map.npz").exists()
    assert seen == sorted(seen)  # No run started afresh.
    done = launch.run("-m", "fasthc", *words, ranks=3)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("mean error") == 1
    resumed = fasthc.load_diagram("map.npz")
    unbroken = fasthc.phase_diagram(1000, grid=6, replicates=300, cutoff="optimal", rng=resumed.seed)
    np.testing.assert_equal(resumed.fields(), unbroken.fields())
    assert [path.name for path in tmp_path.iterdir()] == ["map.npz"]


def test_repeated_options_add_up(capsys):
    words = "--method hc --alpha0 0.1 --method ks --alpha0 0.5 --beta 0.6 --beta 0.7 --r 0.1 --r 0.2"
    assert phase(f"--n 100 {words}") == 0
    diagram = fasthc.load_diagram("map.npz")
    assert (diagram.alpha0, diagram.error.shape) == ((0.1, 0.5), (2, 2, 2))


def test_an_archive_is_not_named_as_a_picture(capsys):
    assert phase("--n 100 --out map.png") == 2
    assert "map.png would hold a NumPy archive" in capsys.readouterr().err
