"""What follows from the options alone, remembered so that a call in a hot loop only looks it up."""

import functools
from collections.abc import Callable
from typing import Any

from .._checks import check_choice, check_method, pair_methods
from ..kernels import levels
from ..kernels.methods import Method
from ..kernels.tails import Scale
from .scores import NAN_POLICIES, check_scale

critical_key = functools.lru_cache(maxsize=256)(levels.critical_key)


def remembered[Plan](check: Callable[..., Plan]) -> Callable[..., Plan]:
    """Cache a function of users' options, which may be of any type."""
    cached = functools.lru_cache(maxsize=256, typed=True)(check)

    @functools.wraps(check)
    def recall(*options: Any) -> Plan:
        try:
            return cached(*options)
        except TypeError:  # An option cannot be hashed, or is wrong.
            pass
        return check(*options)

    return recall


@remembered
def checked_scale(kind: Any, alternative: Any, df: Any, nan_policy: Any) -> Scale:
    """Check the options that describe scores."""
    check_choice("nan_policy", nan_policy, NAN_POLICIES)
    return check_scale(kind, alternative, df)


def check_methods(method: Any, alpha0: Any) -> list[Method]:
    """Return the kernels' form of one method or of several."""
    return [check_method(*pair) for pair in pair_methods(method, alpha0)]


def checked_options(method: Any, *others: Any) -> tuple[list[Method], Scale]:
    """Return `check_methods` and `checked_scale`. A list of methods is remembered as a tuple."""
    return _checked_options(tuple(method) if type(method) is list else method, *others)


@remembered
def _checked_options(method: Any, alpha0: Any, *described: Any) -> tuple[list[Method], Scale]:
    return check_methods(method, alpha0), checked_scale(*described)
