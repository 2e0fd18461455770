"""``fasthc info``: what a bug report or a cluster's administrator needs to know."""

import argparse
import platform
from importlib import metadata

from .. import __version__
from .._threads import usable_cores
from ..kernels.compiler import backend_name
from .report import Report

PACKAGES = ("numpy", "scipy", "numba", "pandas", "matplotlib", "scikit-learn", "mpi4py")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """This command has no options of its own."""


def run(arguments: argparse.Namespace) -> Report:
    """Report the back end, the usable cores and the versions."""
    fields = {
        "version": __version__,
        "backend": backend_name(),
        "cores": usable_cores(),
        "python": platform.python_version(),
        **{package: installed(package) for package in PACKAGES},
    }
    return Report(fields, {label: value or "not installed" for label, value in fields.items()})


def installed(package: str) -> str | None:
    """Return a package's version without importing it, or None if it is absent."""
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None
