"""``fasthc phase``: a map of errors over sparsity and strength, alone or under an MPI launcher."""

import argparse
from typing import Any

import numpy as np

from ..detection.scores import ALTERNATIVES
from ..jobs import ranks
from ..phase.cells import AXES
from ..phase.cutoffs import RULES
from ..phase.maps import ErrorMap
from .output import check_archive, check_picture
from .report import Report, aligned
lazy from ..phase.classification import classification_diagram
lazy from ..phase.detection import phase_diagram
lazy from ..plot.maps import write_maps

SHARED = ("method", "alpha0", "alternative", "replicates", "rng", "workers", "out", "overwrite")
DETECTION = ("n", "region", "cutoff", "level", "sigma", "df")
CLASSIFICATION = ("p", "theta", "weights")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options. Counts are read as floats, so that 1e6 is one."""
    size = parser.add_mutually_exclusive_group(required=True).add_argument
    size("--n", type=float, help="map detection among this many scores, up to 1e12")
    size("--p", type=float, help="map classification with this many features")
    add = parser.add_argument
    add("--out", metavar="FILE.npz", required=True, help="the same command resumes a killed run")
    add("--plot", metavar="FILE.png", help="draw the maps; .pdf and .svg work too")
    add("--overwrite", action="store_true", help="replace a file made with other parameters")
    add("--grid", type=int, help="cells along each axis (default 100)")
    add("--beta", type=float, nargs="+", action="extend", help="these sparsities, not an even grid")
    add("--r", type=float, nargs="+", action="extend", help="these strengths, not an even grid")
    add("--method", nargs="+", action="extend", help="statistics, or likelihood_ratio (default hc)")
    add("--alpha0", type=float, nargs="+", action="extend", help="one, or one a method (default 0.5)")
    add("--alternative", choices=ALTERNATIVES, help="the tail of normal scores (default greater)")
    add("--replicates", type=float, help="Monte Carlo samples a cell; without it detection is exact")
    add("--seed", type=int, dest="rng", metavar="SEED", help="by default a fresh one, which is reported")
    add("--workers", type=int, help="threads in each process (default: its cores)")
    add = parser.add_argument_group("detection").add_argument
    add("--region", choices=AXES, help="beta above or below 1/2 (default sparse)")
    add("--cutoff", choices=RULES, help="how each cell's cut-off is chosen (default level)")
    add("--level", type=float, help="the type I error (default 0.05)")
    add("--sigma", type=float, help="the standard deviation of normal signals (default 1)")
    add("--df", type=float, help="map chi-square scores with these degrees of freedom")
    defaults = "by default --method hc2008 --alpha0 0.1 --alternative two-sided --replicates 100"
    add = parser.add_argument_group("classification", defaults).add_argument
    add("--theta", type=float, help="there are p^theta samples (default 0.4)")
    add("--weights", help="those of the selected features (default soft)")


def run(arguments: argparse.Namespace) -> Report | None:
    """Make the map, or finish it, then draw and summarise it."""
    with ranks.launched() as comm:
        options = _options(arguments)
        check_archive(arguments.out)
        if arguments.plot is not None:
            ranks.on_root(comm, lambda: check_picture(arguments.plot, arguments.out))
        diagram: ErrorMap
        if "n" in options:
            diagram = phase_diagram(**options, comm=comm)
        else:
            diagram = classification_diagram(**options, comm=comm)
    if not ranks.is_root(comm):
        return None
    if arguments.plot is not None:
        write_maps(arguments.plot, diagram)
    return _report(diagram, {"out": arguments.out, "plot": arguments.plot})


def _options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the library's arguments, leaving to it the defaults of those not given."""
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    own, other = (DETECTION, CLASSIFICATION) if "n" in given else (CLASSIFICATION, DETECTION)
    for name in given.keys() & other:
        raise ValueError(f"--{name} applies with --{other[0]}, not with --{own[0]}")
    if given.keys() >= {"grid", "beta", "r"}:
        raise ValueError("--grid does not apply when --beta and --r give both axes")
    options = {name: given[name] for name in (*SHARED, *own) if name in given}
    options["grid"] = [given.get(axis, given.get("grid", 100)) for axis in ("beta", "r")]
    if len(given.get("alpha0", ())) > 1 and len(given.get("method", ())) < 2:
        raise ValueError("several values of --alpha0 need as many of --method, which may repeat")
    for name in given.keys() & {"method", "alpha0"}:
        options[name] = given[name][0] if len(given[name]) == 1 else given[name]
    return options


def _report(diagram: ErrorMap, files: dict[str, Any]) -> Report:
    errors = diagram.error.reshape(len(diagram.labels), -1)
    rows = zip(diagram.labels, errors.mean(axis=1), errors.min(axis=1), errors.max(axis=1), strict=True)
    summary = {
        "map": diagram.caption,
        "cells": f"{len(diagram.beta)} × {len(diagram.r)}",
        "seed": diagram.seed if diagram.replicates else None,
        "largest standard error": np.max(diagram.standard_error) or None,
        "file": files["out"],
        "picture": files["plot"],
    }
    table = aligned([["method", "mean error", "least", "greatest"], *rows])
    return Report(diagram.fields() | files, summary, table)
