"""Pictures of one sample's objective, and of a statistic's replicates."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import check_choice, check_method, check_number
from ..detection.maxima import find_maxima
from ..detection.objective import objective as objective_curve
from ..detection.scores import as_scores, check_scale, check_values, keys_of
from ..detection.statistic import unpack
from ..detection.transforms import pvalues
from .canvas import BLUE, GREY, ORANGE, VERMILION, axes_for

SCORES = {"p": "p-value", "logp": "log p", "neglog10p": "−log₁₀ p", "z": "z", "t": "t", "chi2": "χ²"}
POINTS = 3000  # More ranks than this are thinned; a log axis could not show them.


def objective(
    x: ArrayLike,
    method: str = "hc",
    axes: Any = None,
    *,
    alpha0: float = 0.5,
    kind: str = "p",
    alternative: str | None = None,
    df: float | None = None,
    n_tests: int | None = None,
    nan_policy: str = "raise",
) -> list[Any]:
    """Draw a sample's scores, p-values and objective against rank, on three Axes, and mark the maximum.

    The options are those of `fasthc.objective`, for one sample and one method.
    """
    scores, scale = as_scores(x), check_scale(kind, alternative, df)
    if scores.ndim != 1:
        raise ValueError(f"x has shape {scores.shape}; the picture is of one sample")
    check_values(x, scores, scale, check_choice("nan_policy", nan_policy, ("raise", "omit")))
    best = find_maxima(x, [check_method(method, alpha0)], scale, n_tests=n_tests, nan_policy=nan_policy)
    peak, height = best.rank.item(), unpack(best.packed.item())
    scores = np.sort(keys_of(scores[~np.isnan(scores)], scale)) * scale.sign
    meaning: dict[str, Any] = {"kind": kind, "alternative": alternative, "df": df}
    curve = objective_curve(scores, method, alpha0=alpha0, n_tests=n_tests, **meaning)
    ranks = np.union1d(np.geomspace(1, len(curve), POINTS).round().astype(int), [peak])
    shown = scores[ranks - 1]
    panels = {
        f"|{kind}|" if scale.two_sided else SCORES[kind]: shown,
        "−log₁₀ p-value": pvalues(shown, log=True, **meaning) / -np.log(10),
        f"{method} objective": curve[ranks - 1],
    }
    axes = axes_for(axes, 3, (3.8, 3.6))
    for ax, (label, values) in zip(axes, panels.items(), strict=True):
        ax.plot(ranks, values, color=BLUE, marker=".", markevery=slice(30), markersize=4)
        ax.axvline(peak, color=VERMILION, linestyle="--", linewidth=1)
        ax.set(xscale="log", xlabel="rank, most significant first", ylabel=label)
    axes[2].set_xlim(axes[0].get_xlim())  # A `_plus` method has no value at the first ranks.
    expected = -np.log10(ranks / ((n_tests or len(scores)) + 1))
    axes[1].plot(ranks, expected, ":", color=GREY, label="with no signal")
    axes[2].plot(
        peak, curve[peak - 1], "o", color=VERMILION, label=f"maximum {height:.4g} at rank {peak}"
    )
    for ax in axes[1:]:
        ax.legend(fontsize="small")
    return axes


def histograms(
    null: ArrayLike, alternative: ArrayLike, ax: Any = None, *, cutoff: float | None = None
) -> Any:
    """Draw a statistic's replicates under both hypotheses, as `fasthc.simulate` returns them.

    The axis turns logarithmic for a heavy tail, and the end bins take the most extreme values.
    """
    samples = {"no signal": _replicates(null, "null"), "signal": _replicates(alternative, "alternative")}
    marks = [] if cutoff is None else [check_number("cutoff", cutoff, -np.inf, np.inf, "()")]
    (ax,) = axes_for(ax, 1, (4.4, 3.4))
    finite = [x[np.isfinite(x)] for x in samples.values()]
    ends = [end for x in finite if x.size for end in np.quantile(x, [0.001, 0.995])] + marks or [0.0]
    low, high = min(ends), max(max(ends), min(ends) + 1e-6 * (1 + abs(min(ends))))
    bins = np.linspace(low, high, 61)
    if high > 10 * max(1, np.median(np.abs(samples["no signal"]))):
        ax.set_xscale("asinh")  # Unlike a logarithm, it takes zero and negative statistics.
        bins = np.sinh(np.linspace(np.arcsinh(low), np.arcsinh(high), 61))
        decades = np.arange(int(np.log10(high)) + 1)  # The scale's own ticks collide around 0.
        ticks = 10.0 ** decades[:: 1 + len(decades) // 7]
        ax.set_xticks(
            ticks, [f"{tick:g}" if tick < 1e3 else f"$10^{{{np.log10(tick):.0f}}}$" for tick in ticks]
        )
    for (label, x), colour in zip(samples.items(), (BLUE, ORANGE), strict=True):
        counts, _ = np.histogram(np.clip(x, bins[0], bins[-1]), bins)
        ax.stairs(counts / x.size, bins, fill=True, alpha=0.6, color=colour, label=label)
    for mark in marks:
        ax.axvline(mark, color="k", linestyle="--", linewidth=1, label="cut-off")
    ax.set(xlabel="statistic", ylabel="share of replicates")
    ax.legend(fontsize="small")
    return ax


def _replicates(x: ArrayLike, name: str) -> NDArray[Any]:
    values = as_scores(x, name)
    if values.ndim != 1:
        raise ValueError(f"{name} has shape {values.shape}; give one method's replicates")
    if np.isnan(values).any():
        raise ValueError(f"{name}[{np.isnan(values).argmax()}] is NaN")
    return values
