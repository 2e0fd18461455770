import gzip
import io
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import RepeatedStratifiedKFold

from fasthc.cli import main
from fasthc.learn import BlockHCClassifier, HCClassifier, cross_validation_error

RNG = np.random.default_rng(0)
Y = np.repeat(["normal", "tumour"], [14, 12])
X = (RNG.standard_normal((26, 40)) + 2 * np.outer(Y == "tumour", np.arange(40) < 4)).round(4)
FRAME = pd.DataFrame(X, columns=["SEPT2", "007", "=1+1", "NA", *(f"g{j}" for j in range(36))]).assign(
    status=Y
)
CLEAN = FRAME.to_csv(index=False)


@pytest.fixture
def classify(tmp_path, capsys):
    def run(content, *options, name="samples.csv", label="status"):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        status = main(["classify", str(tmp_path / name), "--label", label, *options])
        out, err = capsys.readouterr()
        if status:
            assert status == 2 and err.count("\n") == 1
            return err
        return json.loads(out) if "--json" in options else out

    return run


def outcome(report):
    return report["errors"], [row["score"] for row in report["selected"]]


def changed(row, column, value):
    frame = FRAME.astype(object)
    frame.loc[row, column] = value
    return frame


def test_the_report_is_the_librarys(classify, tmp_path):
    report = classify(CLEAN, "--json", "--out", str(tmp_path / "out.csv"))
    result, model = cross_validation_error(HCClassifier(), X, Y), HCClassifier().fit(X, Y)
    assert report["errors"] == result.errors.tolist() and report["classes"] == {
        "normal": 14,
        "tumour": 12,
    }
    assert {row["feature"]: (row["score"], row["frequency"]) for row in report["selected"]} == {
        FRAME.columns[j]: pytest.approx((model.scores_[j], result.frequency[j])) for j in range(4)
    }
    written = pd.read_csv(tmp_path / "out.csv", dtype=str, keep_default_na=False)
    assert set(written.feature) == {"SEPT2", "007", "'=1+1", "NA"} and set(written.highest_in) == {
        "tumour"
    }
    assert f"{result.error:.4f}, by 20 × 10-fold" in classify(CLEAN)


def test_options_reach_the_estimator(classify):
    options = ["--rule", "bh", "--level", "1e-30", "--weights", "clip", "--standardize", "no"]
    report = classify(CLEAN, "--json", *options, "--folds", "2", "--repeats", "3", "--ignore", "G0")
    assert report["parameters"] == HCClassifier("bh", 0.1, "clip", False, level=1e-30).get_params()
    assert (report["selected"], report["errors"], report["n_features"]) == ([], [6 / 13] * 6, 39)


@pytest.mark.parametrize("y", [Y, np.where(np.arange(26) < 6, "benign", Y)], ids=["two", "three"])
def test_blocks(classify, y):
    options = ("--block-size", "3", "--alpha0", "0.3", "--folds", "3", "--seed", "4")
    report = classify(FRAME.assign(status=y), "--json", *options)
    model = BlockHCClassifier(3, alpha0=0.3, random_state=4)
    cv = RepeatedStratifiedKFold(n_splits=3, n_repeats=1, random_state=4)
    assert report["parameters"] == model.get_params()
    assert report["errors"] == cross_validation_error(model, X, y, cv=cv).errors.tolist()
    blocks, pairs = model.fit(X, y).blocks_, np.atleast_1d(model.strength_)
    assert {row["feature"]: (row["block"], row["score"]) for row in report["selected"]} == {
        FRAME.columns[j]: pytest.approx((blocks[j], max(pair.statistic[blocks[j]] for pair in pairs)))
        for j in model.get_support(indices=True)
    }
    pvalues = [min(pair.pvalue[row["block"]] for pair in pairs) for row in report["selected"]]
    assert pvalues == sorted(pvalues) and len(set(pvalues)) > 1


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


SAVED = {
    "semicolons": (
        "\ufeffMy study\r\n\r\n" + FRAME.to_csv(sep=";", decimal=",", index=False) + ";" * 40,
        {},
    ),
    "gzip": (gzip.compress(CLEAN.replace(",", "\t").encode()), {"name": "samples.tsv.gz"}),
    "npy": (npy(np.c_[Y == "tumour", X]), {"name": "samples.npy", "label": "1"}),
    "index": (FRAME.set_index(3 * FRAME.index).to_csv(), {}),
    "identifiers": (FRAME.assign(Patient_ID=7 * FRAME.index, nth=FRAME.index + 1), {}),
    "row numbers with gaps": (FRAME.assign(nth=5 + FRAME.index * 3 // 2), {}),
    "two unnamed levels": (
        pd.concat([FRAME[:14], FRAME[14:][::-1]], keys=[0, 1]).sort_index().to_csv(),
        {},
    ),
    "a named and an unnamed level": (
        FRAME.set_index([FRAME.status.rename("arm"), FRAME.index**2]).to_csv(),
        {},
    ),
    "numbered columns and a label": (
        pd.DataFrame(np.c_[X, Y == "tumour"], columns=[*range(40), 0]),
        {"label": "41"},
    ),
    "numbered columns": (pd.DataFrame(np.c_[Y == "tumour", X]), {"label": "0"}),
    "text": (FRAME.assign(sex="F", seen="2020-01-02", empty=np.nan), {"label": "STATUS"}),
    "dates": (FRAME.assign(visit_date=45000 + 9 * FRAME.index, seen="31.01.2024"), {}),
    "nitric oxide": (FRAME.rename(columns={"SEPT2": "NO", "007": "ID1", "NA": "update"}), {}),
    "hash": (FRAME.rename(index={5: "#5"}).to_csv(index_label="sample"), {}),
    "unlabelled": (pd.concat([FRAME, FRAME[:3].assign(status=["NA", ".", ""], g1=np.nan)]), {}),
    "class NA": (FRAME.replace({"normal": "EU", "tumour": "NA"}), {}),
    "numbers": (FRAME.assign(status=["2", "2.0"] * 7 + ["10"] * 12), {}),
    "accents": (FRAME.assign(status=["b\u00e9nin", "be\u0301nin"] * 7 + ["malin"] * 12), {}),
}


@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(classify, form):
    content, where = SAVED[form]
    options = ("--json", "--repeats", "1")
    assert outcome(classify(content, *options, **where)) == outcome(classify(CLEAN, *options))


def test_measurements_that_resemble_row_numbers_are_kept(classify):
    rows = FRAME.index
    frame = FRAME.assign(X=FRAME.g1, age=20 + rows // 2, dose=rows**2, rank=FRAME.g2.rank(), t=rows / 2)
    assert classify(frame, "--json", "--repeats", "1")["unused_columns"] == []


@pytest.mark.parametrize("name", ["X", "X.1", "...1", "Unnamed: 0.1", "level_1", "V1", "Column1"])
def test_saved_row_numbers_in_any_order_are_refused(classify, name):
    frame = pd.concat([pd.Series(900 - 17 * FRAME.index, name=name), FRAME], axis=1)
    assert f"column {name!r} may hold saved row numbers" in classify(frame)
    assert classify(frame, "--json", "--repeats", "1", "--ignore", name)["n_features"] == 40


@pytest.mark.parametrize("prefix", ["...", "X.", "V"])
def test_counts_that_are_all_named_like_row_numbers_are_kept(classify, prefix):
    frame = pd.DataFrame((1e4 * X).astype(int), columns=range(1, 41)).add_prefix(prefix).assign(status=Y)
    assert classify(frame, "--json", "--repeats", "1")["n_features"] == 40


def test_what_is_left_out_is_named(classify):
    summary = classify(changed(0, "status", "").assign(sex="F"))
    assert "left out: 'sex'" in summary and "no label were left out: 1" in summary


def test_small_classes_get_fewer_folds(classify):
    report = classify(changed(slice(0, 3), "status", "None"), "--json")
    assert report["classes"] == {"None": 4, "normal": 10, "tumour": 12} and report["folds"] == 4


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (changed(3, "g1", "NA"), [], "row 5, column 'g1': the value is missing"),
        (changed(3, "g1", "<0.001"), [], "row 5, column 'g1': '<0.001'"),
        (changed(3, "status", "Normal"), [], "row 5, column 'status': 'Normal' may or may not be"),
        (
            changed(3, "status", "nromal"),
            [],
            "row 5, column 'status': too few samples of class 'nromal'",
        ),
        (FRAME.assign(dose="1,234.5"), [], "row 2, column 'dose': '1,234.5'"),
        (FRAME.assign(status="normal"), [], "only the class 'normal'"),
        (FRAME[["status"]].assign(id=FRAME.index), [], "no columns of measurements"),
        (FRAME[:0], [], "samples.csv"),
        (CLEAN, ["--ignore", "age"], "no column 'age'"),
        (CLEAN, ["--folds", "13"], "--folds = 13"),
        (CLEAN, ["--block-size", "0"], "--block-size = 0"),
        (CLEAN, ["--block-size", "25"], "block_size = 25"),
        (CLEAN, ["--block-size", "2", "--weights", "clip"], "--weights applies"),
        (CLEAN, ["--rule", "bh", "--alpha0", "0.1"], "alpha0 = 0.1 applies"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_mistakes(classify, content, options, message):
    assert message in classify(content, *options)


def test_the_input_is_not_overwritten(classify, tmp_path):
    assert "overwritten" in classify(CLEAN, "--out", str(tmp_path / "samples.csv"))
    assert (tmp_path / "samples.csv").read_bytes() == CLEAN.encode()
