"""Samples and array layouts that break careless code. Many tests share them."""

import numpy as np
from scipy import special


def samples(n, seed=0):
    """P-values by name."""
    rng = np.random.default_rng([seed, n])
    u, z = rng.random(n), rng.standard_normal(n)
    grid = (np.arange(n) + 0.5) / n
    return {
        "null": u,
        "sparse": special.ndtr(z - np.sqrt(np.log(n + 1)) * (u < n**-0.6)),
        "dense": special.ndtr(z - 0.5),
        "strong": special.ndtr(z - 6 * (u < 0.3)),
        "all tiny": u * 1e-30,
        "many octaves": np.exp(-600 * u),
        "conservative": u**0.3,
        "large": 0.6 + 0.4 * u,
        "sorted": np.sort(u),
        "reversed": np.sort(u)[::-1].copy(),
        "even": grid,
        "even, shuffled": rng.permutation(grid),
        "two decimals": np.ceil(u * 100) / 100,
        "two values": np.where(u < 0.4, 0.2, 0.7),
        "equal": np.full(n, 0.3),
        "cluster": 0.3 + 1e-9 * u,
        "zeros and ones": np.round(u, 1),
        "ones": np.ones(n),
    }


def layouts(x):
    """Arrays equal to `x` that lie differently in memory."""
    wide = np.repeat(x, 3, axis=-1)
    frozen = x.copy()
    frozen.flags.writeable = False
    unaligned = np.zeros(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    unaligned[...] = x
    return {
        "strided": wide[..., 1::3],
        "backwards": np.flip(np.flip(x).copy()),
        "fortran": np.asfortranarray(x),
        "read-only": frozen,
        "byte-swapped": x.astype(x.dtype.newbyteorder()),
        "unaligned": unaligned,
        "list": x.tolist(),
        "objects": x.astype(object),
    }


def correlated_blocks(n, count, size, correlation=0.7, chain=False, seed=0):
    """Normal samples in two classes with equal means, and the true block of each shuffled feature."""
    rng, steps = np.random.default_rng(seed), np.abs(np.subtract.outer(range(size), range(size)))
    factor = np.linalg.cholesky(correlation ** (steps if chain else steps > 0))
    order = rng.permutation(count * size)
    X = (rng.standard_normal((n, count, size)) @ factor.T).reshape(n, -1)
    return np.ascontiguousarray(X[:, order]), np.arange(n) % 2, order // size
