"""``fasthc detect``: test a file of p-values or scores, as a whole or set by set."""

import argparse
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from .._checks import METHODS, check_method
from ..detection.detect import detect
from ..detection.result import Detection
from ..detection.scores import ALTERNATIVES, KINDS, check_scale
from ..jobs.seeds import fresh_seed
from ..laws.null import has_exact_law
from .output import check_picture, check_table, write_csv
from .report import Report, aligned
from .scores import Column, from_log, read_scores, suspicions
lazy from .. import plot
lazy from ..selection import qvalues

FORMAT_VERSION = 1
NUMBERS = ("n", "statistic", "pvalue", "log_pvalue", "standard_error", "rank", "threshold")
SHOWN = 10  # Sets in the summary.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add("file", metavar="FILE", help="a table, perhaps compressed; a .npy file; or - for standard input")
    add(
        "--column", metavar="NAME", help="the column of scores, or its number (default: the obvious one)"
    )
    add(
        "--kind", choices=KINDS, help="what they are (default: p; neglog10p for LOG10P; z if correlated)"
    )
    add("--alternative", choices=ALTERNATIVES, help="for z and t scores (default: two-sided)")
    add("--df", type=float, help="the degrees of freedom of t or chi2 scores")
    add("--method", choices=METHODS, default="hc", metavar="NAME", help="%(choices)s (default: hc)")
    add("--alpha0", type=float, default=0.5, help="the fraction of the ranks searched (default: 0.5)")
    add(
        "--n-tests", type=float, metavar="N", help="the number of tests, if the file holds only the best"
    )
    add("--by", metavar="COLUMN", help="test each set that this column names")
    add("--correlation", metavar="FILE", help="a .npz with a matrix for each set, or one matrix as .npy")
    add("--innovated", action="store_true", help="with --correlation, use innovated HC")
    add("--replicates", type=float, metavar="M", help="simulate the p-value from up to M samples")
    add("--seed", type=int, help="the seed of a simulation")
    add("--out", metavar="FILE", help="write a row for each set, as .csv or .tsv")
    add("--plot", metavar="FILE", help="draw the scores, p-values and objective, as .png, .pdf or .svg")


def run(arguments: argparse.Namespace) -> Report:
    """Read the file, test it, and write what was asked for."""
    kind = arguments.kind or ("z" if arguments.correlation else None)
    check_scale(kind or "p", arguments.alternative, arguments.df)
    exact = has_exact_law(check_method(arguments.method, arguments.alpha0))
    _check_outputs(arguments)
    seed = arguments.seed
    if arguments.correlation or arguments.replicates is not None or not exact:
        seed = fresh_seed() if seed is None else seed
    elif seed is not None:
        raise ValueError("--seed does not apply to an exact p-value; to simulate, pass --replicates")
    if arguments.by and arguments.n_tests is not None:
        raise ValueError("--n-tests does not apply with --by: each set must be whole")
    with _matrices(arguments.correlation, arguments.by) as correlation:
        column = read_scores(arguments.file, arguments.column, kind, arguments.by)
        column, notes = _without_unnamed(column)
        options = {name: getattr(arguments, name) for name in ("alpha0", "alternative", "df", "n_tests")}
        options |= {"kind": column.held_as, "nan_policy": "omit"}
        result = detect(
            column.values,
            arguments.method,
            groups=column.labels,
            correlation=correlation,
            innovated=arguments.innovated,
            replicates=arguments.replicates,
            rng=seed,
            workers=-1,
            **options,
        )
    if arguments.plot:

        def draw(figure: Any) -> None:
            plot.objective(column.values, arguments.method, figure.subplots(1, 3), **options)

        plot.write_figure(arguments.plot, draw, size=(12, 3.6))
    return _report(arguments, column, result, seed, notes + _notes(arguments, column, result))


def _check_outputs(arguments: argparse.Namespace) -> None:
    """Refuse before the work what would fail, or destroy an input, after it."""
    if arguments.plot and (arguments.by or arguments.innovated):
        raise ValueError("--plot draws one set of scores as they are: not with --by or --innovated")
    inputs = arguments.file, arguments.correlation
    if arguments.out:
        check_table(arguments.out, inputs)
    if arguments.plot:
        check_picture(arguments.plot, arguments.out, inputs)


@contextmanager
def _matrices(path: str | None, by: str | None) -> Iterator[Any]:
    """Open the correlation file, whose matrices are then read one at a time."""
    if path is None:
        yield None
        return
    with ExitStack() as stack:
        try:
            matrices = np.load(stack.enter_context(open(path, "rb")))
        except ValueError, EOFError, zipfile.BadZipFile:
            raise ValueError(f"{path} is not a .npz or .npy file of numbers") from None
        if by is None and isinstance(matrices, Mapping):
            if len(matrices) != 1:
                raise ValueError(
                    f"{path} holds {len(matrices)} matrices; name their sets' column with --by"
                )
            (matrices,) = matrices.values()
        elif by is not None and not isinstance(matrices, Mapping):
            raise ValueError(f"{path} is one matrix; --by needs a .npz with one under each set's name")
        try:
            yield matrices
        except zipfile.BadZipFile as error:
            raise ValueError(f"{path} is damaged: {error}") from None


def _without_unnamed(column: Column) -> tuple[Column, list[str]]:
    """Leave out the rows that belong to no set."""
    if column.labels is None or not (unnamed := column.labels == "").any():
        return column, []
    if unnamed.all():
        raise ValueError(f"{column.table.source}: the column of sets is empty")
    first = column.table.row_number(int(unnamed.argmax()))
    column.table.forget(unnamed)
    note = f"Rows that name no set were left out: {np.count_nonzero(unnamed):,}, from row {first}."
    return column._replace(values=column.values[~unnamed], labels=column.labels[~unnamed]), [note]


def _notes(arguments: argparse.Namespace, column: Column, result: Detection) -> list[str]:
    """Say what the result assumes, and what in the file may make it misleading."""
    advice = "give the true number of tests with --n-tests"
    advice = "unlike --n-tests, --by needs every test of each set" if arguments.by else advice
    whole = arguments.n_tests is None and not arguments.correlation
    notes = suspicions(column, arguments.alternative, arguments.df, advice if whole else None)
    if column.table.comments:
        notes.append(f"Lines among the data that start with # were skipped: {column.table.comments:,}.")
    if result.simulated and np.any(result.standard_error > 0.9 * result.pvalue):
        notes.append("A p-value is the least that this many replicates can give; raise --replicates.")
    if not arguments.correlation:
        notes.append("Independence is assumed. For correlated z-scores, pass --correlation.")
    return notes


def _report(
    arguments: argparse.Namespace, column: Column, result: Detection, seed: int | None, notes: list[str]
) -> Report:
    """Write the table of results if one is wanted, and return what to print."""
    missing = int(np.count_nonzero(np.isnan(column.values)))
    about: dict[str, Any] = {"column": column.table.names[column.place], "kind": column.kind}
    about |= {"method": arguments.method, "alpha0": arguments.alpha0, "seed": seed}
    numbers = {name: getattr(result, name) for name in NUMBERS}
    if column.held_as != column.kind:
        numbers["threshold"] = np.exp(result.threshold)
    if result.labels is not None:
        tested = np.isfinite(result.pvalue).any()
        log_q = (
            qvalues(result.log_pvalue, kind="logp", log=True, nan_policy="omit")
            if tested
            else result.pvalue
        )
        numbers = {"labels": result.labels, **numbers, "qvalue": np.exp(log_q), "log_qvalue": log_q}

    def written(digits: int, rows: Any = slice(None)) -> dict[str, Any]:
        """Return these rows of the results, with text for the numbers that may underflow."""
        logs = {"pvalue": result.log_pvalue, "qvalue": numbers.get("log_qvalue")}
        logs["threshold"] = result.threshold if column.held_as != column.kind else None
        table = {}
        for name, values in numbers.items():
            cells = np.atleast_1d(values if logs.get(name) is None else logs[name])[rows]
            if logs.get(name) is not None:
                cells = np.array([from_log(log, digits) for log in cells.tolist()], object)
            table["set" if name == "labels" else name] = cells
        return table

    if arguments.out:
        used = {"method": arguments.method, "alpha0": arguments.alpha0, "format_version": FORMAT_VERSION}
        write_csv(arguments.out, written(12) | used)
    fields = {**about, **numbers, "missing": missing, "simulated": result.simulated, "notes": notes}
    summary = {**about, "missing": f"{missing:,} left out" if missing else None}
    best = written(6, np.argsort(np.atleast_1d(result.log_pvalue), kind="stable")[:SHOWN])
    if result.labels is None:
        labels = {"n": "n", "statistic": "statistic", "p-value": "pvalue"}
        labels |= {"standard error": "standard_error"} if result.simulated else {}
        labels |= {"rank": "rank", "threshold": "threshold"}
        return Report(fields, summary | {label: best[name][0] for label, name in labels.items()}, notes)
    shown = ("set", "n", "statistic", "pvalue", "qvalue")
    lines = aligned([shown, *zip(*(best[name] for name in shown), strict=True)])
    if len(result.labels) > SHOWN:
        lines.append(
            f"All sets are in {arguments.out}." if arguments.out else "For all sets, pass --out."
        )
    summary |= {
        "sets": len(result.labels),
        "q <= 0.05": int(np.count_nonzero(numbers["qvalue"] <= 0.05)),
    }
    return Report(fields, summary, [*lines, *([""] if notes else []), *notes])
