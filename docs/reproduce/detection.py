"""The README's picture, the thesis's detection figures, and the questions that it left open."""

import itertools
import tempfile

import numpy as np

from fasthc import NormalMixture, boundaries, cli, phase_diagram, plot, power, simulate

from . import FIGURES, write_table

PAGE, N = "results/detection.md", 10**4
THESIS = {"hc": 0.5, "hc_plus": 0.5, "cscshm1": 0.1, "cscshm2": 0.1}  # Each method's α0.
METHODS = ["hc", "hc_plus", "hc2008", "cscshm1", "cscshm2", "ks", "berk_jones", "exact_berk_jones"]
REGIMES = {"dense": 0.25, "sparse": 0.6, "very sparse": 0.85}  # Each one's β.
AREAS = ("sparse", "dense")
POWER = 0.8


def readme_picture():
    with tempfile.TemporaryDirectory() as folder:
        files = ["--out", f"{folder}/map.npz", "--plot", str(FIGURES / "phase.png")]
        cli.run(["phase", "--n", "10000", *files])


def thesis_maps():
    options = {"method": list(THESIS), "alpha0": list(THESIS.values())}
    maps = [phase_diagram(N, region=r, cutoff="asymptotic", **options) for r in AREAS]
    plot.write_figure(
        FIGURES / "thesis-maps.png", lambda figure: plot.error_maps(maps, figure.subplots(2, 4)), (12, 6)
    )
    rows = []
    for m, (name, alpha0) in enumerate(THESIS.items()):
        means = [each.error[m].mean() for each in maps]
        for cutoff in ("level", "optimal"):
            means += [mean_error(name, region, alpha0=alpha0, cutoff=cutoff) for region in AREAS]
        sizes = f"{maps[0].type_i[m].min():.3f} to {maps[0].type_i[m].max():.3f}"
        rows.append([f"`{name}`", sizes, *(f"{a:.3f} / {b:.3f}" for a, b in np.reshape(means, (3, 2)))])
    floor = [mean_error("likelihood_ratio", region, replicates=100, rng=0) for region in AREAS]
    rows.append(["`likelihood_ratio`", "", "", "", "{:.3f} / {:.3f}".format(*floor)])
    header = ["method", "type I error of τ + δ", "τ + δ", "level 0.05", "best cut-off"]
    write_table(PAGE, "cutoffs", header, rows)


def mean_error(method, region, **options):
    return phase_diagram(N, method, region=region, grid=20, **options).error.mean()


def agreement():
    rows = []
    for (size, n), region in itertools.product({"10⁴": N, "10¹²": 10**12}.items(), AREAS):
        options = {"method": ["hc", "cscshm1", "berk_jones"], "region": region, "grid": 20}
        exact, drawn = phase_diagram(n, **options), phase_diagram(n, replicates=1000, rng=0, **options)
        gaps = ((drawn.error - exact.error) / drawn.standard_error)[exact.type_ii > 0.02]
        spread = [f"{np.sqrt(np.mean(gaps**2)):.2f}", f"{np.mean(np.abs(gaps) < 1.96):.1%}"]
        rows.append([size, region, gaps.size, *spread])
    write_table(PAGE, "agreement", ["n", "region", "cells", "root mean square", "within 1.96"], rows)


def thesis_histograms():
    points, options = [(0.55, 0.9), (0.9, 0.3), (0.55, 0.3)], {"alpha0": list(THESIS.values())}
    null = simulate(NormalMixture(N), list(THESIS), replicates=10_000, rng=0, **options)

    def draw(figure):
        for axes, point in zip(figure.subplots(3, 4), points, strict=True):
            model = NormalMixture.from_phase(N, *point)
            signal = simulate(model, list(THESIS), replicates=10_000, rng=1, **options)
            for ax, name, *samples in zip(axes, THESIS, null, signal, strict=True):
                plot.histograms(*samples, ax).set_title("{}, β = {}, r = {}".format(name, *point))

    plot.write_figure(FIGURES / "thesis-histograms.png", draw, (12, 7.5))


def thesis_sketches():
    model, rng = NormalMixture.from_phase(N, 0.55, 0.3), np.random.default_rng(0)
    z = rng.normal(model.mu * (rng.random(N) < model.epsilon))

    def draw(figure):
        plot.objective(z, "hc_plus", figure.subplots(1, 3), kind="z", alternative="greater")

    plot.write_figure(FIGURES / "objective.png", draw, (11, 3.2))
    plot.write_figure(FIGURES / "regions.png", lambda figure: plot.regions(figure.subplots()), (5, 4.2))


def contest(n, beta, entrants, sigma=1.0):
    """Return the r at which the best (method, α0) reaches `POWER`, and every one's power there."""
    region, top = ("dense", 0.5) if beta < 0.5 else ("sparse", 2.0)
    names, alpha0 = zip(*entrants, strict=True)
    r = np.linspace(0, top, 17)
    for _ in range(3):  # Each round narrows the range to one of its steps.
        diagram = phase_diagram(n, names, alpha0=alpha0, region=region, grid=([beta], r), sigma=sigma)
        reached = diagram.type_ii[:, 0].min(axis=0) <= 1 - POWER
        step = np.argmax(reached != reached[0])
        r = np.linspace(r[max(step - 1, 0)], r[step], 17)
    model = NormalMixture.from_phase(n, beta, r[8], sigma)
    return r[8], [power(model, name, alpha0=fraction) for name, fraction in entrants]


def write_contests(name, header, labels, columns, *last_rows):
    """Write a table whose cells each list the regimes: columns[column][regime] is a contest."""
    rows = [
        [label, *(" / ".join(f"{100 * found[m]:.0f}" for _, found in column) for column in columns)]
        for m, label in enumerate(labels)
    ]
    rows.append(["at r", *(" / ".join(f"{r:.2f}" for r, _ in column) for column in columns)])
    write_table(PAGE, name, ["method", *header], [*rows, *last_rows])


def open_questions():
    labels, entrants = [f"`{name}`" for name in METHODS], [(name, 0.5) for name in METHODS]
    betas = list(REGIMES.values())
    sizes = {"n = 10⁴": 10**4, "10⁶": 10**6, "10⁹": 10**9, "10¹²": 10**12}
    columns = [[contest(n, beta, entrants) for beta in betas] for n in sizes.values()]
    write_contests("sizes", sizes, labels, columns)

    sigmas = (0.5, 1.0, 1.25, 1.5)
    columns = [[contest(10**6, beta, entrants, sigma) for beta in betas[1:]] for sigma in sigmas]
    limits = [" / ".join(f"{r:.2f}" for r in boundaries.sparse(betas[1:], sigma)) for sigma in sigmas]
    write_contests("sigmas", [f"σ = {s:g}" for s in sigmas], labels, columns, ["boundary", *limits])

    fractions = (0.001, 0.01, 0.1, 0.5, 0.8)
    found = [contest(10**6, beta, [(m, a) for a in fractions for m in METHODS]) for beta in betas]
    split = [(r, np.reshape(powers, (len(fractions), -1))) for r, powers in found]
    columns = [[(r, powers[i]) for r, powers in split] for i in range(len(fractions))]
    write_contests("fractions", [f"α0 = {a:g}" for a in fractions], labels, columns)


def main(data):
    readme_picture()
    thesis_maps()
    thesis_histograms()
    thesis_sketches()
    open_questions()
    agreement()
