"""``fasthc classify``: a classifier's cross-validated error on a table, and its features."""

import argparse
import os
from typing import Any

import numpy as np

from .._checks import check_count
from ..detection.scores import ALTERNATIVES
from ..selection.rules import RULES, check_rule
from ..selection.two_class import WEIGHTINGS
from ..simulation.store import check_writable
from .output import write_csv
from .report import Report, aligned
from .samples import Samples, read_samples

FORMAT_VERSION = 1
FOLDS = 10
SHOWN = 20  # Features in the summary.
STANDARDIZE = {"auto": "auto", "yes": True, "no": False}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add("file", metavar="FILE", help="a table with a row for each sample, or - for standard input")
    add("--label", metavar="COLUMN", required=True, help="the column of classes, or its number")
    add("--ignore", metavar="COLUMN", action="append", default=[], help="leave out a column; repeatable")
    add("--rule", choices=RULES, default="hc2008", metavar="NAME", help="%(choices)s (default: hc2008)")
    add("--alpha0", type=float, help="for a method, the largest share selected (default: 0.1)")
    add("--level", type=float, help="for bh, lfdr and sun_cai (default: 0.05)")
    add("--weights", choices=WEIGHTINGS, help="of the selected features (default: soft)")
    add("--standardize", choices=STANDARDIZE, help="the scores, across features (default: auto)")
    add("--alternative", choices=ALTERNATIVES, help="greater: in the later class (default: two-sided)")
    add("--folds", type=int, help="of cross-validation (default: 10, or the smallest class's size)")
    add("--repeats", type=int, default=20, help="of cross-validation (default: 20)")
    add("--seed", type=int, default=0, help="of the folds (default: 0)")
    add("--workers", type=int, default=-1, help="threads (default: every core)")
    add("--out", metavar="FILE", help="write a row for each selected feature, as .csv or .tsv")


def run(arguments: argparse.Namespace) -> Report:
    """Cross-validate the classifier, then fit it to all the samples."""
    from .. import learn  # First, since it names the extra that is missing.

    from sklearn.model_selection import RepeatedStratifiedKFold  # isort: skip

    estimator = _estimator(arguments, learn)
    repeats = check_count("--repeats", arguments.repeats, 1, 10**6)
    seed = check_count("--seed", arguments.seed, 0, 2**32 - 1)
    if out := arguments.out:
        if (
            os.path.exists(out)
            and os.path.exists(arguments.file)
            and os.path.samefile(out, arguments.file)
        ):
            raise ValueError(f"{out} is an input, and would be overwritten")
        check_writable(out)
    samples = read_samples(arguments.file, arguments.label, arguments.ignore)
    smallest = int(np.bincount(samples.y).min())
    folds = min(FOLDS, smallest) if arguments.folds is None else arguments.folds
    if not 2 <= folds <= smallest:
        raise ValueError(
            f"--folds = {folds} is not from 2 to the size of the smallest class, {smallest}"
        )
    cv = RepeatedStratifiedKFold(n_splits=folds, n_repeats=repeats, random_state=seed)
    result = learn.cross_validation_error(estimator, *samples[:2], cv=cv, workers=arguments.workers)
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


def _estimator(arguments: argparse.Namespace, learn: Any) -> Any:
    check_rule(arguments.rule, arguments.alpha0, arguments.level)
    given = {
        name: getattr(arguments, name) for name in ("rule", "alpha0", "level", "weights", "alternative")
    }
    given["standardize"] = STANDARDIZE.get(arguments.standardize)
    return learn.HCClassifier(**{name: value for name, value in given.items() if value is not None})


def _selected(fitted: Any, samples: Samples, frequency: Any) -> dict[str, list[Any]]:
    """Return the columns of the table of selected features, the strongest first."""
    features = fitted.get_support(indices=True)
    sizes = np.abs(np.atleast_2d(fitted.scores_)[:, features]).max(axis=0)
    order = np.argsort(-sizes, kind="stable")
    features = features[order]
    means = [samples.X[np.ix_(samples.y == code, features)].mean(axis=0) for code in fitted.classes_]
    return {
        "feature": [samples.features[j] for j in features],
        "score": sizes[order].tolist(),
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
        notes.append(f"Columns of text, of identifiers or with no values were left out: {names}{more}.")
    if samples.unlabelled:
        notes.append(f"Rows with no label were left out: {samples.unlabelled:,}.")
    if samples.comments:
        notes.append(f"Lines among the data that start with # were skipped: {samples.comments:,}.")
    return notes
