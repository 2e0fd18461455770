"""``fasthc simulate``: replicates of statistics, alone or under an MPI launcher."""

import argparse
import dataclasses
from typing import Any

import numpy as np

from ..detection.scores import ALTERNATIVES
from ..jobs import ranks
from ..jobs.driver import Driver
from ..simulation import ChiSquareMixture, NormalMixture
from ..simulation.replicates import Simulation
from .output import check_archive
from .report import Report, aligned

QUANTILES = (0.05, 0.5, 0.9, 0.95, 0.99)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options. Counts are read as floats, so that 1e6 is one."""
    add = parser.add_argument
    add("--n", type=float, required=True, help="scores in a sample, up to 1e12")
    add("--replicates", type=float, required=True, help="samples to score")
    add("--beta", type=float, help="sparsity: a fraction n^-beta of the scores are signals")
    add("--r", type=float, help="the signals' strength; without --beta and --r there are none")
    add("--sigma", type=float, help="the standard deviation of normal signals (default 1)")
    add("--alternative", choices=ALTERNATIVES, help="the tail of normal scores (default greater)")
    add("--df", type=float, help="draw chi-square scores with these degrees of freedom")
    add("--method", nargs="+", action="extend", help="statistics, or likelihood_ratio (default hc)")
    add("--alpha0", type=float, nargs="+", action="extend", help="one, or one a method (default 0.5)")
    add("--null", action="store_true", help="draw no signals, though likelihood_ratio looks for them")
    add("--start", type=float, default=0, help="the number of the first replicate (default 0)")
    add("--seed", type=int, help="by default a fresh one, which is reported")
    add("--workers", type=int, default=-1, help="threads in each process (default: its cores)")
    add("--out", metavar="FILE.npz", help="store the statistics; a killed run resumes from beside it")
    add("--overwrite", action="store_true", help="replace a file made with other parameters")


def run(arguments: argparse.Namespace) -> Report | None:
    """Simulate, store and summarise."""
    with ranks.launched() as comm:
        model, methods = _model(arguments), arguments.method or ["hc"]
        check_archive(arguments.out)
        alpha0 = arguments.alpha0 or [0.5]
        alpha0 = alpha0 * len(methods) if len(alpha0) == 1 else alpha0
        job = Simulation(model, methods, arguments.replicates, arguments.start, alpha0, arguments.null)
        parameters = {
            "model": type(model).__name__,
            **dataclasses.asdict(model),
            "beta": arguments.beta,
            "r": arguments.r,
            "null": arguments.null,
            "method": methods[0] if len(methods) == 1 else methods,
            "alpha0": alpha0[0] if len(methods) == 1 else alpha0,
            "replicates": job.replicates,
            "start": job.start,
        }
        driver = Driver(
            arguments.seed,
            arguments.workers,
            comm,
            path=arguments.out,
            content="simulation",
            parameters=parameters,
            overwrite=arguments.overwrite,
        )
        if driver.stored is None:
            rows = job.run(driver)
            driver.finish({"statistics": rows[0] if len(rows) == 1 else rows})
        else:
            rows = np.atleast_2d(driver.stored["statistics"])
    if not ranks.is_root(comm):
        return None
    return _report({**parameters, "seed": driver.seed, "out": arguments.out}, repr(model), rows)


def _model(arguments: argparse.Namespace) -> NormalMixture | ChiSquareMixture:
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    normal = {name: given[name] for name in ("sigma", "alternative") if name in given}
    if ("beta" in given) != ("r" in given):
        raise ValueError("--beta and --r go together")
    if normal and "df" in given:
        raise ValueError(f"--{next(iter(normal))} does not apply to the chi-square scores of --df")
    if "beta" not in given:
        if normal or arguments.null:
            raise ValueError(f"--{next(iter(normal), 'null')} applies only with --beta and --r")
        if "df" in given:
            return ChiSquareMixture(arguments.n, arguments.df)
        return NormalMixture(arguments.n, alternative="greater")
    if "df" in given:
        return ChiSquareMixture.from_phase(arguments.n, arguments.beta, arguments.r, arguments.df)
    return NormalMixture.from_phase(arguments.n, arguments.beta, arguments.r, **normal)


def _report(fields: dict[str, Any], model: str, rows: Any) -> Report:
    # Observed values, since interpolating between infinite ones gives NaN.
    quantiles = np.quantile(rows, QUANTILES, axis=1, method="inverted_cdf").T
    labels = zip(np.ravel(fields["method"]), np.ravel(fields["alpha0"]), quantiles, strict=True)
    table = [
        ["method", "alpha0", *(f"{level:.0%}" for level in QUANTILES)],
        *([name, alpha0, *values] for name, alpha0, values in labels),
    ]
    summary = {
        "model": model + (", drawn without signals" if fields["null"] else ""),
        "replicates": f"{fields['replicates']:,}",
        "start": fields["start"] or None,
        "seed": fields["seed"],
        "file": fields["out"],
    }
    by_level = quantiles[0] if len(rows) == 1 else quantiles
    return Report({**fields, "levels": QUANTILES, "quantiles": by_level}, summary, aligned(table))
