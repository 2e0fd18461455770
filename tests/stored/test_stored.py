"""What a release stored opens whole, and resumes, in every later one.

Run as a script, this writes the present release's files into a new folder.
"""

import contextlib
import json
import shutil
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import fasthc
from fasthc.cli import main
from fasthc.jobs import ledger
from fasthc.jobs.driver import Driver

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/simulation.npz"))
GRID = ([0.55, 0.8], [0.1, 0.4, 0.7])


def smallest(p):
    return -np.log(p[0])


def simulation(out, seed):
    options = "--n 300 --beta 0.6 --r 0.3 --method hc berk_jones likelihood_ratio --replicates 12"
    seeded = [] if seed is None else ["--seed", str(seed)]
    return main(["simulate", *options.split(), "--start", "5", *seeded, "--json", "--out", out])


def exact_map(out, seed):
    return fasthc.phase_diagram(300, ["hc", "berk_jones"], grid=GRID, df=3, out=out)


def simulated_map(out, seed):
    methods = ["berk_jones", smallest, "likelihood_ratio"]
    return fasthc.phase_diagram(
        300, methods, grid=GRID, replicates=40, cutoff="optimal", rng=seed, out=out
    )


def discrete(n, beta, r):
    return lambda rng: np.ceil(20 * rng.random(n) ** (1 + r)) / 20


def tied_map(out, seed):
    """Many replicates tie with the stored cut-off, in a statistic whose last digits have changed."""
    options = {
        "model": discrete,
        "null": lambda rng: rng.integers(1, 21, 20) / 20,
        "rng": seed,
        "out": out,
    }
    return fasthc.phase_diagram(20, "berk_jones", grid=([0.6], [0.3]), replicates=300, **options)


def classification_map(out, seed):
    return fasthc.classification_diagram(300, grid=GRID, replicates=10, rng=seed, out=out)


# Each job, and the stage in which it was interrupted: its last, so that all are in the checkpoint.
JOBS = {
    simulation: "replicates",
    exact_map: "map 2",
    simulated_map: "oracle",
    tied_map: "cells",
    classification_map: "cells",
}
TABLES = {
    "sets.csv": "detect samples.csv --column a --kind z --by label",
    "features.tsv": "classify samples.csv --label label --folds 3 --repeats 2 --alpha0 1",
}


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request, tmp_path, monkeypatch):
    """Work in a copy of one release's files."""
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "copy"))


@pytest.fixture
def computed(monkeypatch):
    """The stage and number of each task that is run."""
    tasks, record = [], ledger.Ledger.record

    def noted(self, pieces):
        tasks.extend((self._name, i) for piece in pieces for i in range(piece.start, piece.stop))
        record(self, pieces)

    monkeypatch.setattr(ledger.Ledger, "record", noted)
    return tasks


def fields_of(path):
    with np.load(path) as archive:
        return dict(archive)


def assert_holds(found, stored):
    """Every stored field is found, to within what processors and releases may round differently."""
    for name, value in stored.items():
        if value.dtype.kind == "f":
            assert np.shape(found[name]) == value.shape, name
            np.testing.assert_allclose(found[name], value, rtol=1e-8, atol=1e-10, err_msg=name)
        else:
            assert np.array_equal(found[name], value), name


@pytest.mark.parametrize("job", [exact_map, simulated_map, tied_map, classification_map])
def test_a_finished_map_opens_whole(release, computed, job):
    stored = fields_of(path := f"{job.__name__}.npz")
    Path(f"{path}.checkpoint").unlink()
    for diagram in fasthc.load_diagram(path), job(path, None):
        assert diagram.problem == stored["problem"]
        for name in stored.keys() - {
            "content",
            "format_version",
            "problem",
            "user_functions",
            "user_samples",
        }:
            np.testing.assert_array_equal(getattr(diagram, name), stored[name], name)
        assert len(diagram.to_frame()) == stored["error"].size
    assert computed == []


def test_a_finished_simulation_opens_whole(release, computed, capsys):
    stored = fields_of("simulation.npz")
    Path("simulation.npz.checkpoint").unlink()
    assert simulation("simulation.npz", None) == 0
    report = json.loads(capsys.readouterr().out)
    assert_holds(report, {name: stored[name] for name in ("n", "method", "start", "seed")})
    assert [row[-1] for row in report["quantiles"]] == stored["statistics"].max(axis=1).tolist()
    assert computed == []


@pytest.mark.parametrize("job", JOBS)
def test_a_checkpoint_resumes_to_the_unbroken_result(release, computed, job):
    path, stage = Path(f"{job.__name__}.npz"), JOBS[job]
    unbroken, [[first, done]] = fields_of(path), fields_of(f"{path}.checkpoint")[f"{stage}_done"]
    path.unlink()
    job(str(path), None)
    assert_holds(fields_of(path), unbroken)
    assert first == 0 < done and computed  # The rest was run, and nothing else.
    assert sorted(computed) == [(stage, done + i) for i in range(len(computed))]


@pytest.mark.parametrize("job", JOBS)
def test_a_seed_still_gives_what_was_stored(release, job):
    stored = fields_of(f"{job.__name__}.npz")
    job("anew.npz", int(stored["seed"]))
    assert_holds(fields_of("anew.npz"), stored)


@pytest.mark.parametrize("name", TABLES)
def test_a_table_keeps_its_columns_and_values(release, name):
    assert main([*TABLES[name].split(), "--out", f"anew{name}"]) == 0
    stored, anew = (pd.read_csv(each, sep=None, engine="python") for each in (name, f"anew{name}"))
    assert len(stored) > 1
    pd.testing.assert_frame_equal(anew[stored.columns], stored, rtol=1e-8)


def test_a_table_of_sets_can_be_tested_in_turn(release, capsys):
    assert main(["detect", "sets.csv", "--column", "pvalue", "--json"]) == 0
    expected = fasthc.statistic(pd.read_csv("sets.csv")["pvalue"])
    assert json.loads(capsys.readouterr().out)["statistic"] == pytest.approx(expected)


def write_release():
    """Write every kind of file into the current folder."""
    run_stage = Driver._stage

    def first_half(driver, name, work, shape, dtype, depth, grain):
        def until_half(start, stop):
            if name == JOBS[job] and stop > shape[0] * depth // 2:
                raise KeyboardInterrupt
            return work(start, stop)

        driver.threads = 1
        return run_stage(driver, name, until_half, shape, dtype, depth, 1)  # Or one task does all.

    for job in JOBS:
        job("finished.npz", 1)
        with (
            mock.patch.object(Driver, "_stage", first_half),
            mock.patch.object(ledger, "SAVE_SECONDS", 0),
            mock.patch.object(ledger, "SAVE_SHARE", np.inf),
            contextlib.suppress(KeyboardInterrupt),
        ):
            job(f"{job.__name__}.npz", 1)
        Path("finished.npz").rename(f"{job.__name__}.npz")
    values = np.random.default_rng(1).standard_normal((12, 5)) + np.outer(
        np.arange(12) % 2, [3, 2, 0, 0, 0]
    )
    samples = pd.DataFrame(values.round(2), columns=list("abcde")).assign(label=["u", "v"] * 6)
    samples.to_csv("samples.csv", index=False)
    for name, command in TABLES.items():
        main([*command.split(), "--out", name])


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    with contextlib.chdir(sys.argv[1]):
        write_release()
