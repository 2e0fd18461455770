import json

import launch
import numpy as np
import pytest

from fasthc import ChiSquareMixture, NormalMixture, simulate
from fasthc.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run the command; return its JSON fields, its summary or its error."""
    monkeypatch.chdir(tmp_path)

    def command(options, status=0):
        assert main(["simulate", "--n", "1e3", "--replicates", "200", *options.split()]) == status
        out, err = capsys.readouterr()
        assert (out == "" and err.count("\n") == 1) if status else err == ""
        return err if status else json.loads(out) if "--json" in options else out

    return command


@pytest.mark.parametrize(
    ("options", "model", "method", "keywords"),
    [
        ("", NormalMixture(1000), "hc", {}),
        ("--beta 0.6 --r 0.3 --start 50", NormalMixture.from_phase(1000, 0.6, 0.3), "hc", {"start": 50}),
        (
            "--beta 0.2 --r 0.1 --sigma 1.5 --alternative two-sided --method ks hc_plus --alpha0 1 0.1",
            NormalMixture.from_phase(1000, 0.2, 0.1, 1.5, alternative="two-sided"),
            ["ks", "hc_plus"],
            {"alpha0": [1, 0.1]},
        ),
        (
            "--beta 0.6 --r 0.3 --df 4 --method likelihood_ratio --method hc --null",
            ChiSquareMixture.from_phase(1000, 0.6, 0.3, 4),
            ["likelihood_ratio", "hc"],
            {"null": True},
        ),
    ],
)
def test_the_file_holds_what_the_library_returns(run, options, model, method, keywords):
    fields = run(f"{options} --out a.npz --json")
    with np.load("a.npz") as file:
        expected = simulate(model, method, replicates=200, rng=int(file["seed"]), **keywords)
        np.testing.assert_array_equal(file["statistics"], expected)
        assert (file["format_version"], file["n"], file["epsilon"]) == (1, 1000, model.epsilon)
        assert (file["seed"], file["method"].tolist()) == (fields["seed"], method)
    assert np.array(fields["quantiles"])[..., 3].tolist() == np.sort(expected)[..., 189].tolist()


def test_the_summary_survives_infinite_statistics(run):
    lines = run("--beta 0.5 --r 1000 --seed 17").splitlines()
    assert ["seed", "17"] in [line.split() for line in lines]
    assert lines[-1].split() == ["hc", "0.5", *["inf"] * 5]


def test_a_file_is_replaced_only_on_request(run):
    first = run("--seed 1 --out a.npz")
    assert run("--seed 1 --out a.npz") == first
    for other in ("--seed 2", "--seed 1 --start 200", "--seed 1 --df 2", "--seed 1 --method ks"):
        assert "--overwrite" in run(f"{other} --out a.npz", status=2)
    assert run("--seed 2 --out a.npz --overwrite") != first


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--beta 0.6", "--beta and --r go together"),
        ("--sigma 2", "--sigma applies only with"),
        ("--null", "--null applies only with"),
        ("--beta 0.6 --r 0.1 --df 2 --sigma 2", "--sigma does not apply"),
        ("--n 1.5", "n = 1.5"),
        ("--alpha0 0.1 0.2", "2 values for 1 methods"),
        ("--method likelihood_ratio", "needs a model with signals"),
        ("--seed -1", "negative"),
        ("--out missing/a.npz --replicates 1e12", "missing/a.npz"),
    ],
)
def test_mistakes_take_one_line(run, options, message):
    assert message in run(options, status=2)


def test_ranks_share_a_seed_and_give_the_bits_of_one_process(tmp_path):
    options = ["--n", "1e9", "--beta", "0.6", "--r", "0.1", "--replicates", "30000", "--json"]
    job = launch.run("-m", "fasthc", "simulate", *options, "--out", tmp_path / "a.npz", ranks=3)
    assert job.returncode == 0, job.stderr
    model, seed = NormalMixture.from_phase(10**9, 0.6, 0.1), json.loads(job.stdout)["seed"]
    with np.load(tmp_path / "a.npz") as file:
        np.testing.assert_array_equal(file["statistics"], simulate(model, replicates=30_000, rng=seed))


def test_each_repeated_method_keeps_its_alpha0(run):
    assert run("--method hc --alpha0 0.1 --method ks --alpha0 0.5 --json")["alpha0"] == [0.1, 0.5]


def test_an_archive_is_not_named_as_a_table(run):
    assert "r.csv would hold a NumPy archive" in run("--out r.csv", 2)
