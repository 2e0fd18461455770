"""MultiTest, against the package multiple-hypothesis-testing, construction included."""

from functools import partial

import numpy as np

from . import Call, Case

SIZES = {"10²": 10**2, "10⁴": 10**4, "10⁶": 10**6}


def both(method: str, n: int) -> tuple[Call, Call]:
    from multitest import MultiTest as Original

    from fasthc.multitest import MultiTest

    p = np.random.default_rng(0).random(n)
    return lambda: getattr(MultiTest(p), method)(), lambda: getattr(Original(p), method)()


def target(method: str, n: int) -> int:
    return 50 if method.startswith("berkjones") and n >= 10**4 else 8 if n == 10**6 else 4


CASES = [
    Case(
        f"`MultiTest(p).{method}()`, n = {size}",
        "the original",
        target(method, n),
        partial(both, method, n),
    )
    for method in ("hc", "hc_dj2004", "berkjones", "berkjones_plus", "fdr", "fisher", "bonferroni")
    for size, n in SIZES.items()
]
