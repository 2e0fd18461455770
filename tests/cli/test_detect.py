import csv
import io
import json
import math
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from fasthc import detect
from fasthc.cli import main
from fasthc.cli.scores import from_log

P = [0.62, 0.031, 0.874, 0.118, 0.0472, 0.395, 0.141, 0.953]
Z = [2.5, -0.3, 1.9, 0.4, 2.2, -1.0]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run the command on a file's text; return its JSON fields, its summary or its error."""
    monkeypatch.chdir(tmp_path)

    def command(text, options="", status=0):
        Path("in.txt").write_text(text, encoding="utf-8")
        assert main(["detect", "in.txt", *options.split()]) == status
        out, err = capsys.readouterr()
        assert (out == "" and err.count("\n") == 1) if status else err == ""
        return err if status else json.loads(out) if "--json" in options else out

    return command


def table(**columns):
    rows = zip(*columns.values(), strict=True)
    return "".join(",".join(map(str, row)) + "\n" for row in (columns, *rows))


def written():
    return list(csv.DictReader(Path("out.csv").read_text(encoding="utf-8").splitlines()))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (table(beta=range(8), P=P), ""),
        (table(**{"beta": range(8), "P.Value": P, "adj.P.Val": [1] * 8}), ""),
        (table(CHISQ=range(8), LOG10P=-np.log10(P)).replace(",", " "), ""),
        ("\n".join(map(str, P)), ""),
        (table(score=P), ""),
        ("".join(f"Z T {p}\n" for p in P), ""),
        (table(p=[1] * 8, other=P), "--column OTHER"),
        (table(p=[1] * 8, Z=stats.norm.isf(P)), "--kind z --alternative greater"),
        (table(a=stats.chi2.isf(P, 3), b=P), "--column 1 --kind chi2 --df 3"),
    ],
)
def test_finds_the_scores(run, text, options):
    fields = run(text, options + " --json")
    assert (fields["n"], fields["rank"]) == (8, 4)
    assert (fields["statistic"], fields["pvalue"]) == pytest.approx(
        (detect(P).statistic, detect(P).pvalue)
    )


def test_the_summary(run):
    text = run(table(id=range(11), p=[*P, "NA", ".", ""]), "--method hc2008 --alpha0 0.3")
    expected = detect(P, "hc2008", alpha0=0.3)
    lines = [line.split() for line in text.splitlines()]
    assert ["n", "8"] in lines and ["missing", "3", "left", "out"] in lines
    assert ["p-value", f"{expected.pvalue:.6g}"] in lines
    assert "Independence is assumed" in text and "--n-tests" not in text and "exactly 0" not in text


def test_pvalues_below_the_smallest_double(run):
    text = table(p=["1e-350", 0.5, "1e-400", 0.7, 0.9, 0.2])
    fields = run(text, "--json")
    assert fields["rank"] == 1 and fields["log_pvalue"] == pytest.approx(
        math.log(6) - 400 * math.log(10)
    )
    lines = [line.split() for line in run(text, "--out out.csv").splitlines()]
    assert ["p-value", "6e-400"] in lines and ["threshold", "1e-400"] in lines
    assert Decimal(written()[0]["pvalue"]) / Decimal("6e-400") == pytest.approx(1)


@pytest.mark.parametrize(("log10", "text"), [(-400 - 1e-9, "1e-400"), (-2, "0.01"), (-math.inf, "0")])
def test_writing_a_number_from_its_logarithm(log10, text):
    assert from_log(log10 * math.log(10)) == text


def test_a_zero_is_traced_to_its_row(run):
    text = "# a comment\n" + table(p=[0.5, 0.9, 0, 0.3])
    assert run(text, "--json")["pvalue"] == 0 and "Row 5 has a p-value of exactly 0," in run(text)
    assert "Row 4 has" in run(table(set=["", "a", "a"], p=[0, 0.9, 0]), "--by set")
    assert "Row 3 has" in run(table(z=[1, "-inf", 0]), "--kind z")


def test_a_filtered_file(run):
    p = np.linspace(0.001, 0.05, 50)
    assert "--n-tests" in run(table(p=p))
    assert "--n-tests" in run(table(z=stats.norm.isf(p / 2) * (-1) ** np.arange(50)), "--kind z")
    fields = run(table(p=p), "--n-tests 1e3 --json")
    assert fields["n"] == 1000 and fields["pvalue"] > 0.5 and len(fields["notes"]) == 1


def test_sets(run):
    names = ["NA", "007", "SEPT2", "=1+1", "NA", "007", "SEPT2", "=1+1"]
    text = table(gene=[*names, "empty", ""], p=[*P, "NA", 0.5])
    assert "name no set were left out: 1, from row 11" in run(text, "--by GENE --out out.csv")
    expected, rows = detect(P, groups=names), written()
    assert [row["set"] for row in rows] == ["007", "'=1+1", "NA", "SEPT2", "empty"]
    assert [float(row["pvalue"]) for row in rows[:4]] == pytest.approx(expected.pvalue)
    qvalues = stats.false_discovery_control(expected.pvalue)
    assert [float(row["qvalue"]) for row in rows[:4]] == pytest.approx(qvalues)
    assert (rows[4]["n"], rows[4]["pvalue"]) == ("0", "NA")
    fields = run(text, "--by gene --json")
    assert fields["labels"][1] == "=1+1" and fields["qvalue"][:4] == pytest.approx(qvalues)


@pytest.mark.parametrize("innovated", [False, True])
def test_correlation(run, innovated):
    matrices, names = {"007": 0.5 + 0.5 * np.eye(4), "b": np.ones((2, 2))}, ["007", "b", "007"] * 2
    np.savez("ld.npz", **matrices)
    options = "--correlation ld.npz --json" + " --innovated" * innovated
    fields = run(table(gene=names, z=Z), options + " --by gene")
    same = {"kind": "z", "rng": fields["seed"], "innovated": innovated}
    assert fields["pvalue"] == detect(Z, groups=names, correlation=matrices, **same).pvalue.tolist()
    assert fields["notes"] == []
    np.savez("ld.npz", matrices["007"])
    fields = run(table(z=Z[:4]), options + f" --seed {fields['seed']}")
    assert fields["pvalue"] == detect(Z[:4], correlation=matrices["007"], **same).pvalue


def test_says_when_the_replicates_are_too_few(run):
    assert "raise --replicates" in run(table(p=[1e-20, 0.9]), "--replicates 99")
    assert "raise --replicates" not in run(table(p=P), "--replicates 999 --seed 0")


def test_plot(run):
    pytest.importorskip("matplotlib")
    run(table(p=[*P, "NA", "1e-400"]), "--plot out.png")
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (table(z=Z), "", "row 2, column 'z': 2.5 is not a p-value; for z-scores pass --kind z"),
        (table(p=[0.5, "<0.001"]), "", "row 3, column 'p': '<0.001'"),
        (table(LOG10P=[1, -2]), "", "row 3, column 'LOG10P': -2.0"),
        (table(snp="ab", maf=[0.1, 0.2]), "", "--column; its columns are 'snp', 'maf'"),
        (table(snp="abcdef", z=Z), "", "--column or --kind z;"),
        (table(p=P), "--seed 1", "--seed does not apply"),
        (table(p=P), "--by a --n-tests 9", "--n-tests does not apply"),
        (table(p=P, pval=P), "", "--column"),
        (table(a=[1, 2], p=["NA", "."]), "", "no value in column 'p'"),
        (table(p=P), "--by p", "the column of scores"),
        (table(p=P), "--out in.txt", "would be overwritten"),
        (table(p=P), "--out absent/out.csv", "cannot be written"),
        (table(p=P), "--by a --plot a.png", "not with --by"),
        (table(p=P), "--n-tests 3", "fewer than the 8"),
        (table(p=P), "--kind t", "needs df"),
        (table(z=Z), "--correlation in.txt", "not a .npz"),
        (table(z=Z), "--correlation absent.npz", "absent.npz: No such file"),
    ],
)
def test_a_mistake_is_one_line(run, text, options, message):
    assert message in run(text, options, status=2)


def test_public_data(data, capsys):
    assert main(["detect", str(data / "hedenfalk_pvalues.csv"), "--json"]) == 0
    fields = json.loads(capsys.readouterr().out)
    assert fields["n"] == 3170 and fields["pvalue"] == pytest.approx(5e-4, rel=0.2)
    assert main(["detect", str(data / "hiv_zvalues.csv"), "--kind", "z", "--json"]) == 0
    z = np.loadtxt(data / "hiv_zvalues.csv", skiprows=1)
    assert json.loads(capsys.readouterr().out)["pvalue"] == pytest.approx(detect(z, kind="z").pvalue)


@pytest.mark.parametrize(
    ("options", "message"),
    [("--out a.png --plot a.png", "both name"), ("--out a.xlsx", "name it .csv or .tsv")],
)
def test_an_output_that_would_be_of_no_use(run, options, message):
    assert message in run(table(p=P), options, status=2)


def test_a_name_that_the_terminal_cannot_show(tmp_path, monkeypatch):
    (tmp_path / "a.csv").write_text(table(gene=["β"] * 8, p=P), encoding="utf-8")
    monkeypatch.setattr("sys.stdout", out := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert main(["detect", str(tmp_path / "a.csv"), "--by", "gene"]) == 0
    assert rb"\u03b2" in out.buffer.getvalue()


def test_the_rows_of_covariates_are_no_tests(tmp_path, capsys):
    path = tmp_path / "a.assoc.linear"
    path.write_text("SNP TEST P\nrs1 ADD 0.2\nrs1 COV1 1e-9\nrs2 ADD 0.7\nrs2 COV1 1e-9\n")
    assert main(["detect", str(path)]) == 2
    assert "mixes the tests of 'ADD' and 'COV1'" in capsys.readouterr().err
    assert main(["detect", str(path), "--by", "TEST"]) == 0
    path.write_text("SNP TEST P\nrs1 ADD 0.2\nrs2 ADD 0.7\n")
    assert main(["detect", str(path)]) == 0
