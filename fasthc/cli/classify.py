"""``fasthc classify``: a classifier's cross-validated error on a table, and its features."""

import argparse
from typing import Any

import numpy as np
lazy from sklearn.model_selection import RepeatedStratifiedKFold

from .._checks import check_count
from ..detection.scores import ALTERNATIVES
from ..selection.rules import RULES, check_rule
from ..selection.two_class import WEIGHTINGS
from .output import check_table, write_csv
from .report import Report, aligned
from .samples import Samples, read_samples
lazy from .. import learn
lazy from ..learn.validation import FOLDS, REPEATS

FORMAT_VERSION = 1
SHOWN = 20  # Features in the summary.
STANDARDIZE = {"auto": "auto", "yes": True, "no": False}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add("file", metavar="FILE", help="a table with a row for each sample, or - for standard input")
    add("--label", metavar="COLUMN", required=True, help="the column of classes, or its number")
    add("--ignore", metavar="COLUMN", action="append", default=[], help="leave out a column; repeatable")
    add("--block-size", type=int, metavar="N", help="select blocks of up to N correlated features")
    add("--rule", choices=RULES, default="hc2008", metavar="NAME", help="%(choices)s (default: hc2008)")
    add("--alpha0", type=float, help="for a method, the largest share selected (default: 0.1)")
    add("--level", type=float, help="for bh, lfdr and sun_cai (default: 0.05)")
    add("--weights", choices=WEIGHTINGS, help="of the selected features (default: soft)")
    add("--standardize", choices=STANDARDIZE, default="auto", help="the scores (default: auto)")
    add("--alternative", choices=ALTERNATIVES, help="greater: in the later class (default: two-sided)")
    add("--folds", type=int, help="of cross-validation (default: 10, or the smallest class's size)")
    add("--repeats", type=int, help="of cross-validation (default: 20, or 1 with --block-size)")
    add("--seed", type=int, default=0, help="of the folds and the search for blocks (default: 0)")
    add("--workers", type=int, default=-1, help="threads (default: every core)")
    add("--out", metavar="FILE", help="write a row for each selected feature, as .csv or .tsv")


def run(arguments: argparse.Namespace) -> Report:
    """Cross-validate the classifier, then fit it to all the samples."""
    seed = check_count("--seed", arguments.seed, 0, 2**32 - 1)
    estimator = _estimator(arguments)  # Before scikit-learn is used, since this names a missing extra.
    # Finding blocks takes seconds in each fold, and spreads over the threads by itself.
    repeats, workers = (REPEATS, arguments.workers) if arguments.block_size is None else (1, 1)
    if arguments.repeats is not None:
        repeats = check_count("--repeats", arguments.repeats, 1, 10**6)
    if out := arguments.out:
        check_table(out, [arguments.file])
    samples = read_samples(arguments.file, arguments.label, arguments.ignore)
    smallest = int(np.bincount(samples.y).min())
    folds = min(FOLDS, smallest) if arguments.folds is None else arguments.folds
    if not 2 <= folds <= smallest:
        raise ValueError(
            f"--folds = {folds} is not from 2 to the size of the smallest class, {smallest}"
        )
    cv = RepeatedStratifiedKFold(n_splits=folds, n_repeats=repeats, random_state=seed)
    result = learn.cross_validation_error(estimator, *samples[:2], cv=cv, workers=workers)
    selected = _selected(estimator.fit(samples.X, samples.y), samples, result.frequency)
    if out:
        write_csv(out, {**selected, "format_version": FORMAT_VERSION})
    fields = {
        "format_version": FORMAT_VERSION,
        "error": result.error,
        "errors": result.errors,
        "folds": folds,
        "repeats": repeats,
        "seed": seed,
        "parameters": estimator.get_params(),
        "n_samples": len(samples.y),
        "n_features": len(samples.features),
        "n_selected": len(selected["feature"]),
        "classes": dict(zip(samples.classes, np.bincount(samples.y).tolist(), strict=True)),
        "selected": [
            dict(zip(selected, row, strict=True)) for row in zip(*selected.values(), strict=True)
        ],
        "unused_columns": samples.unused,
        "unlabelled_rows": samples.unlabelled,
    }
    return Report(fields, _summary(fields, result.n_selected.mean()), _notes(samples, selected))


def _estimator(arguments: argparse.Namespace) -> Any:
    check_rule(arguments.rule, arguments.alpha0, arguments.level)
    names = ("rule", "alpha0", "level", "weights", "alternative", "block_size")
    given = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    given["standardize"] = STANDARDIZE[arguments.standardize]
    if "block_size" not in given:
        return learn.HCClassifier(**given)
    check_count("--block-size", arguments.block_size)
    for name in sorted(given.keys() & {"weights", "alternative"}):
        raise ValueError(f"--{name} applies to single features, not with --block-size")
    return learn.BlockHCClassifier(**given, random_state=arguments.seed, workers=arguments.workers)


def _selected(fitted: Any, samples: Samples, frequency: Any) -> dict[str, list[Any]]:
    """Return the columns of the table of selected features, the strongest first."""
    features = fitted.get_support(indices=True)
    if hasattr(fitted, "blocks_"):
        blocks, pairs = fitted.blocks_[features], np.atleast_1d(fitted.strength_)
        places = pairs[0].labels.searchsorted(blocks)
        scores = np.max([pair.statistic[places] for pair in pairs], axis=0)
        order = np.lexsort([blocks, np.min([pair.log_pvalue[places] for pair in pairs], axis=0)])
        evidence = {"block": blocks, "score": scores}
    else:
        scores = np.abs(np.atleast_2d(fitted.scores_)[:, features]).max(axis=0)
        order, evidence = np.argsort(-scores, kind="stable"), {"score": scores}
    features = features[order]
    means = [samples.X[np.ix_(samples.y == code, features)].mean(axis=0) for code in fitted.classes_]
    return {
        "feature": [samples.features[j] for j in features],
        **{name: column[order].tolist() for name, column in evidence.items()},
        "highest_in": [samples.classes[code] for code in np.argmax(means, axis=0)],
        "frequency": frequency[features].tolist(),
    }


def _summary(fields: dict[str, Any], mean_selected: float) -> dict[str, Any]:
    guessing = 1 - max(fields["classes"].values()) / fields["n_samples"]
    scheme = f"{fields['repeats']} × {fields['folds']}-fold"
    return {
        "samples": f"{fields['n_samples']:,}",
        "classes": ", ".join(f"{name} ({size:,})" for name, size in fields["classes"].items()),
        "features": f"{fields['n_features']:,}",
        "rule": fields["parameters"]["rule"],
        "block size": fields["parameters"].get("block_size"),
        "error": f"{fields['error']:.4f}, by {scheme} cross-validation",
        "guessing": f"{guessing:.4f}, always naming the largest class",
        "selected": f"{fields['n_selected']:,} from all samples, {mean_selected:,.1f} in the mean fold",
    }


def _notes(samples: Samples, selected: dict[str, list[Any]]) -> list[str]:
    rows = list(zip(*selected.values(), strict=True))
    notes = aligned([list(selected), *rows[:SHOWN]]) if rows else []
    if len(rows) > SHOWN:
        notes.append(f"and {len(rows) - SHOWN:,} more: see --out or --json.")
    if unused := samples.unused:
        more = f" and {len(unused) - SHOWN:,} more" if len(unused) > SHOWN else ""
        names = ", ".join(map(repr, unused[:SHOWN]))
        notes.append(f"Columns of text, identifiers, dates or no values were left out: {names}{more}.")
    if samples.unlabelled:
        notes.append(f"Rows with no label were left out: {samples.unlabelled:,}.")
    if samples.comments:
        notes.append(f"Lines among the data that start with # were skipped: {samples.comments:,}.")
    return notes
