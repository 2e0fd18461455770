"""`statistic`, `pvalues` and `block_chi2` for a user's own ``@njit`` code.

They are also plain Python functions, so the same code runs where Numba is absent.
"""

from .functions import block_chi2, pvalues, statistic

try:
    import numba  # noqa: F401
except Exception:  # A broken Numba raises anything, and the choice of back end reports it.
    pass
else:
    from . import overloads  # noqa: F401

__all__ = ["block_chi2", "pvalues", "statistic"]
