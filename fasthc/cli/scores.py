"""The column of scores in a user's file: which it is, what it holds, and what is suspect in it."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..detection.scores import COMPLAINTS, check_scale, first_invalid
from ..detection.transforms import pvalues
from .header import simplified
from .tables import Table, open_table

# What programs call each kind of score. REGENIE's LOG10P and PLINK's LOG10_P are −log10 p.
NAMES = {
    "p": ("p", "pval", "pvalue", "pvals", "pvalues", "pwald", "pboltlmm", "pvalnominal", "prt", "prz"),
    "neglog10p": ("log10p", "neglog10p", "mlog10p", "neglog10pvalue", "log10pvalue", "lp"),
    "logp": ("logp", "lnp", "logpvalue"),
    "z": ("z", "zscore", "zstat", "zval", "zvalue"),
    "t": ("t", "tscore", "tstat", "tval", "tvalue"),
    "chi2": ("chi2", "chisq", "chisquare"),
}
UNLIKELY = 1e-3  # The chance, with no signal, that all p-values are as small as the largest.


class Column(NamedTuple):
    """The scores of a table, NaN where missing, and the name of each one's set if asked for."""

    table: Table
    place: int
    kind: str  # Of the file's numbers.
    held_as: str  # The kind of `values`: logarithms if some p-value is too small for a double.
    values: NDArray[np.float64]
    labels: Any  # A pandas Categorical, or None.


def read_scores(path: str, name: str | None, kind: str | None, by: str | None) -> Column:
    """Read the named column, or the obvious one. With no `kind` it holds p-values or LOG10P."""
    known = [each for names in NAMES.values() for each in names]
    table = open_table(path, [*filter(None, (name, by))], known)
    place = _obvious(table, kind) if name is None else table.find(name)
    kind = kind or ("neglog10p" if simplified(table.names[place]) in NAMES["neglog10p"] else "p")
    sets = [] if by is None else [table.find(by)]
    if place in sets:
        raise ValueError(f"--by names {table.names[place]!r}, which is the column of scores")
    terms = [i for i, own in enumerate(table.names) if own == "TEST" and i not in (place, *sets)][:1]
    numbers, texts = table.read([place], sets + terms, small=kind == "p")
    if terms and "ADD" in (found := {*texts[-1].categories} - {""}) and len(found) > 1:
        raise ValueError(  # PLINK gives each covariate a row at every variant.
            f"{table.source} mixes the tests of 'ADD' and {min(found - {'ADD'})!r} in its column TEST; "
            "keep the rows of one, as PLINK's hide-covar does"
        )
    values, held_as = numbers[:, 0], "logp" if table.logged.any() else kind
    _check_range(table, place, kind, values if held_as == kind else np.where(table.logged, 0.0, values))
    if held_as != kind:
        with np.errstate(divide="ignore"):
            np.log(values, out=values, where=~table.logged)
    return Column(table, place, kind, held_as, values, texts[0] if sets else None)


def _obvious(table: Table, kind: str | None) -> int:
    keys = [*map(simplified, table.names)]
    for each in [kind] if kind else ["p", "neglog10p"]:
        matches = [i for i, key in enumerate(keys) if key in NAMES[each]]
        if len(matches) == 1:
            return matches[0]
        if matches:
            break
    numeric = [i for i, number in enumerate(table.numeric) if number]
    # Beside other columns, a lone numeric one with another name may be a frequency or an effect.
    if len(numeric) == 1 and table.named() <= 1:
        return numeric[0]
    others = [each for each in NAMES if not set(NAMES[each]).isdisjoint(keys)]
    hint = "" if kind or not others or others[0] in ("p", "neglog10p") else f" or --kind {others[0]}"
    raise ValueError(f"{table.source}: choose the scores with --column{hint}; {table.listing()}")


def _check_range(table: Table, place: int, kind: str, values: NDArray[np.float64]) -> None:
    if np.isnan(values[:100]).all() and np.isnan(values).all():
        raise ValueError(f"{table.source} has no value in column {table.names[place]!r}")
    scale = check_scale(kind, None, 1 if kind in ("t", "chi2") else None)
    if (row := first_invalid(values, scale)) is not None:
        complaint = COMPLAINTS[scale.kind].replace('kind="', "--kind ").rstrip('"')
        raise ValueError(f"{table.where(row, place)}: {values[row]} {complaint}")


def suspicions(
    column: Column, alternative: str | None, df: float | None, advice: str | None
) -> list[str]:
    """Point out a p-value of 0 and, if there is `advice` to give, a file that seems to be filtered."""
    values, notes = column.values, []
    scale = check_scale(column.held_as, alternative, df)
    ends = np.array([np.fmin.reduce(values), np.fmax.reduce(values)])
    if scale.two_sided:
        ends = np.append(ends, np.fmin.reduce(np.abs(values)))
    logs = pvalues(ends, kind=column.held_as, alternative=alternative, df=df, log=True)
    if logs.min() == -math.inf:
        rows = np.flatnonzero(np.isin(values, ends[logs == -math.inf]))
        others = f", as do {len(rows) - 1:,} more" if len(rows) > 1 else ""
        notes.append(
            f"Row {column.table.row_number(rows[0])} has a p-value of exactly 0{others}, which can "
            "make the result 0 by itself. If it was rounded, give the true value, such as 1e-400."
        )
    if advice and logs.max() <= math.log(0.5):
        count = len(values) - np.count_nonzero(np.isnan(values))
        if count > 1 and count * logs.max() < math.log(UNLIKELY):
            notes.append(
                f"The largest p-value is only {from_log(logs.max())}. If the file was filtered to "
                f"small p-values, this result is wrong: {advice}."
            )
    return notes


def from_log(log: float, digits: int = 6) -> str:
    """Write the number with this logarithm, however small it is."""
    if math.isnan(log):
        return "NA"
    if not -math.inf < log < -700:
        return f"{math.exp(log):.{digits}g}"
    exponent, fraction = divmod(log / math.log(10), 1)
    mantissa, carry = f"{10**fraction:.{min(digits, 9) - 1}e}".split("e")
    return f"{float(mantissa):.9g}e{int(exponent) + int(carry)}"
