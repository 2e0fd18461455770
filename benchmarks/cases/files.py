"""The command on a large file, against pandas reading just the column. Neither time includes imports."""

import contextlib
import gzip
import io
import tempfile
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

from ..baselines import plain_statistic
from . import Call, Case

BLOCK = 10**5  # Rows that are formatted; a file repeats them.
TSV = ("a.tsv", "\t", 2 * 10**6)


def both(
    name: str,
    separator: str,
    rows: int,
    threads: int = 1,
    columns: int = 8,
    scale: float = 1.0,
    form: str = "%.5g",
    underflow: bool = False,
    by: str = "",
    score: bool = False,
) -> tuple[Call, Call]:
    """Association results, with 1% of the p-values missing and a few tiny."""
    from fasthc.cli import main, tables

    rng = np.random.default_rng(0)
    p = np.where(rng.random(BLOCK) < 0.01, np.nan, rng.random(BLOCK))
    p[::5000] *= 1e-12
    position = rng.integers(10**8, size=BLOCK)
    markers = {"CHR": 7, "SNP": [f"rs{i}" for i in position], "BP": position, "A1": "A", "A2": "G"}
    frame = pd.DataFrame(
        markers | {"BETA": rng.normal(size=BLOCK), "SE": rng.random(BLOCK), "P": scale * p}
    )
    text = frame.iloc[:, -columns:].to_csv(sep="\t", index=False, float_format=form, na_rep="NA")
    text = text.replace("e-2", "e-4") if underflow else text
    header, body = text.replace("\t", separator).encode().split(b"\n", 1)
    pack = gzip.compress if name.endswith(".gz") else bytes
    folder = tempfile.TemporaryDirectory()
    Path(folder.name, name).write_bytes(pack(header + b"\n") + pack(body) * (rows // BLOCK))

    def ours() -> None:
        with (
            contextlib.redirect_stdout(io.StringIO()),
            mock.patch.object(tables, "MOST_THREADS", threads),
        ):
            assert main(["detect", str(Path(folder.name, name)), *["--by", by] * bool(by)]) == 0

    sep = r"\s+" if separator.startswith(" ") else separator
    read = partial(pd.read_csv, Path(folder.name, name), sep=sep, usecols=["P", *by.split()])

    def loop() -> list[np.ndarray]:
        return [plain_statistic(p.to_numpy()) for _, p in read().dropna().groupby(by)["P"]]

    return ours, loop if score else read


CASES = [
    Case(f"`fasthc detect`, {label}", "`read_csv(usecols=)`", 1 / 1.2, partial(both, *file))
    for label, file in {
        "10⁷ rows of 8 columns of TSV, 2 threads": ("a.tsv", "\t", 10**7, 2),
        "10⁷ rows of 8 columns of TSV": ("a.tsv", "\t", 10**7),
        "10⁷ rows of 1 column": ("a.tsv", "\t", 10**7, 1, 1),
        "2·10⁶ rows aligned by spaces": ("a.assoc", "   ", 2 * 10**6),
        "2·10⁶ rows of gzipped TSV": ("a.tsv.gz", "\t", 2 * 10**6),
    }.items()
]
CASES += [
    Case(
        f"`fasthc detect`, 2·10⁶ rows, {label}", "`read_csv(usecols=)`", None, partial(both, *TSV, **odd)
    )
    for label, odd in {
        "all p below 10⁻⁷": {"scale": 1e-8},
        "all p below 10⁻³⁰⁸, which pandas reads as 0": {"scale": 1e-200, "underflow": True},
        "numbers of 17 digits": {"form": "%.17g"},
        "`--by` 10⁵ scattered sets": {"by": "SNP"},
    }.items()
]
CASES.append(
    Case(
        "the same",
        "that, `groupby` and a loop of `plain_statistic`",
        None,
        partial(both, *TSV, by="SNP", score=True),
    )
)
