"""Print the tables of kernels/elementary.py and kernels/tails.py, highest power first."""

import mpmath as mp

mp.mp.dps = 80


def fit(function, points, top, bottom=0):
    """Fit P/Q with P(0) = Q(0) = 1, by least squares of the relative error, reweighted by Q."""
    values, denominator = [function(x) for x in points], [1]
    for _ in range(6 if bottom else 1):
        rows, targets = [], []
        for x, value in zip(points, values, strict=True):
            weight = 1 / (value * mp.polyval(denominator, x))
            rows.append([weight * x**k for k in range(top, 0, -1)])
            rows[-1] += [-weight * value * x**k for k in range(bottom, 0, -1)]
            targets.append(weight * (value - 1))
        solution = list(mp.qr_solve(mp.matrix(rows), mp.matrix(targets))[0])
        numerator, denominator = [*solution[:top], 1], [*solution[top:], 1]
    fitted = [mp.polyval(numerator, x) / mp.polyval(denominator, x) for x in points]
    print(
        "# relative error", mp.nstr(max(abs(f / v - 1) for f, v in zip(fitted, values, strict=True)), 2)
    )
    return numerator, denominator


def nodes(low, high, count=120):
    """Chebyshev's points, on which least squares comes close to the minimax fit."""
    return [low + (high - low) * mp.sin(mp.pi * (i + 0.5) / (2 * count)) ** 2 for i in range(count)]


def gamma_series(terms):
    """Taylor's series of η/μ, where η²/2 = μ − log(1 + μ), from the equation μμ′ = η(1 + μ)."""
    mu = [0, mp.mpf(1)]
    for m in range(2, terms + 1):
        mu.append(mu[m - 1] / (m + 1) - sum(mu[i] * mu[m + 1 - i] for i in range(2, m)) / 2)
    return power(mu[1:], -1)


def power(series, exponent):
    """Raise a series that starts with 1 to a power, by Miller's recurrence."""
    result = [mp.mpf(1)]
    for m in range(1, len(series)):
        result.append(
            sum(((exponent + 1) * k - m) * series[k] * result[m - k] for k in range(1, m + 1)) / m
        )
    return result[::-1]


def show(name, coefficients):
    print(f"{name} = array({[float(c) for c in coefficients]})")


if __name__ == "__main__":
    show("EXP", fit(mp.exp, nodes(-0.3466, 0.3466), 11)[0])
    show("ATANH", fit(lambda w: mp.atanh(mp.sqrt(w)) / mp.sqrt(w), nodes(0, 0.0295), 7)[0])
    half_line = [4 * v / (1 - v) for v in nodes(0, 1)]
    top, bottom = fit(lambda z: mp.erfc(z / mp.sqrt(2)) * mp.exp(z * z / 2), half_line, 10, 11)
    show("MILLS_TOP", [0, *top])
    show("MILLS_BOTTOM", bottom)
    show("STUDENT", power([1 / (4**k * mp.factorial(2 * k + 1)) for k in range(11)], -0.5))
    show("TEMME", gamma_series(27))
