"""The model in each cell of a detection map."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any

import numpy as np

from .._checks import check_choice
from ..simulation.models import ChiSquareMixture, MixtureModel, NormalMixture
from ..simulation.sampler import checked_scores, copied_sample, joined_pvalues
from .maps import Axis, Floats, check_grid

DRAWS = 8  # Samples in a fingerprint: at β = 1, one in three has no signal.
STRENGTH = Axis(0, 1e4, "[]", shown_to=1)  # Of r where the signals grow with it.
AXES = {"sparse": (Axis(0.5, 1, "[]"), STRENGTH), "dense": (Axis(0, 0.5, "[)"), Axis(0, 0.5, "[]"))}


class Cells:
    """A family of models on a grid, numbered along r first. `parameters` names the family."""

    def __init__(
        self, n: int, region: Any, grid: Any, cell_bytes: float, model: Any, null: Any, **options: Any
    ) -> None:
        self.n, self.null = n, null
        self._family, self.parameters = _family(model, options)
        beta, r = AXES[check_choice("region", region, AXES)]
        is_normal = "sigma" in self.parameters
        self.beta, self.r = check_grid(grid, beta, r if is_normal else STRENGTH, cell_bytes)
        self.size = len(self.beta) * len(self.r)
        if null is not None and not callable(null):
            raise TypeError(f"null = {null!r} is not a function from a Generator to p-values")
        self[0], self[self.size - 1]  # A bad model is refused before the work.

    def __getitem__(self, cell: int) -> Any:
        row, column = divmod(cell, len(self.r))
        model = self._family(self.n, float(self.beta[row]), float(self.r[column]))
        if isinstance(model, MixtureModel):
            if model.n != self.n:
                raise ValueError(f"model returned a mixture of {model.n} values, and n = {self.n}")
            if self.null is not None:
                raise ValueError("null does not apply to a mixture, which brings its own")
        elif not callable(model):
            raise TypeError(f"model returned {model!r}, not a mixture or a function that draws p-values")
        elif self.null is None:
            raise ValueError(
                "a model that draws its own samples needs null, to draw them without signal"
            )
        return model

    def fingerprints(self, statistics: Sequence[Any]) -> dict[str, list[float] | None]:
        """Return a few outputs of the user's functions: a name would not show that one was edited."""
        models = (self[0], self[self.size // 2], self[self.size - 1], self.null)
        functions = [each for each in statistics if callable(each)]
        outputs: list[Any] = []
        drawn: list[Any] = []
        for model in models if "model" in self.parameters else ():
            if isinstance(model, MixtureModel):
                probes = np.geomspace(1e-12, 0.5, 4)
                outputs += [*(model.cdf(probes) - probes)]
            elif model is not None:
                outputs.append(np.mean(_draw(model, 0)))
                drawn += [*np.mean([_summary(_draw(model, i), functions) for i in range(DRAWS)], axis=0)]
        for function in functions:
            p = np.sort(np.random.default_rng(0).random(self.n))
            with suppress(Exception) if drawn else nullcontext():  # It may fit only the drawn length.
                outputs += [*checked_scores(function, [p**k for k in (1, 2)])]
        return {  # Machines differ in the last bits.
            name: [float(f"{value:.6g}") for value in values] or None
            for name, values in (("user_functions", outputs), ("user_samples", drawn))
        }


def _draw(model: Callable[..., Any], seed: int) -> Any:
    joined_pvalues([copied_sample(sample := model(np.random.default_rng(seed)), seed)], seed)
    return sample


def _summary(sample: Any, functions: list[Any]) -> Floats:
    """Return bounded numbers that move with a sample's rare signals, and with the statistics."""
    p = np.sort(np.asarray(sample, np.float64))
    logs = np.log(np.maximum(p, 5e-324))
    scores = [checked_scores(function, [p.copy()])[0] for function in functions]
    return np.r_[logs[0], logs[:100].mean(), np.arcsinh(np.clip(scores, -1e300, 1e300))]


def _family(model: Any, options: dict[str, Any]) -> tuple[Callable[..., Any], dict[str, Any]]:
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if model is not None:
        if given:
            raise ValueError(
                f"{next(iter(given))} does not apply with model: pass it to your own mixture"
            )
        if not callable(model):
            raise TypeError(f"model = {model!r} is not a function of (n, beta, r)")
        if model is NormalMixture or model is ChiSquareMixture:  # It would take β and r for others.
            raise TypeError(
                f"model is a class; for a function of (n, beta, r) pass {model.__name__}.from_phase"
            )
        return model, {"model": getattr(model, "__name__", type(model).__name__)}
    if "df" in given:
        for name in given.keys() - {"df"}:
            raise ValueError(f"{name} applies to normal mixtures, and df asks for a χ² mixture")
        return partial(ChiSquareMixture.from_phase, **given), given
    given = {"sigma": 1.0, "alternative": "greater", **given}
    return partial(NormalMixture.from_phase, **given), given
