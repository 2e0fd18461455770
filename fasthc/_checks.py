"""The checks of options that several public functions share."""

import importlib
import numbers
import os
from collections.abc import Collection, Sequence
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .kernels.methods import DEFINITIONS, Method, last_rank

MAX_N = 10**12
DEFAULT_LEVEL = 0.05
METHODS = tuple(
    name + suffix for name, row in DEFINITIONS.items() for suffix in ("", "_plus")[: 1 + row.has_plus]
)


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    """Return `value` if it is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} = {value!r} is not one of {', '.join(map(repr, choices))}")
    return value


def check_flag(name: str, value: Any) -> bool:
    """Return `value` if it is True or False."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} = {value!r} is not True or False")
    return bool(value)


def check_number(name: str, value: Any, low: float, high: float, ends: str = "[]") -> float:
    """Return `value` as a float if it lies in an interval; `ends` is "[]", "(]", "[)" or "()"."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, (float, int, numbers.Real)) or isinstance(value, bool):
        raise TypeError(f"{name} = {value!r} is not a number")
    try:
        number = float(value)
    except OverflowError:
        raise ValueError(f"{name} is beyond the range of a double") from None
    if not _inside(number, low, high, ends):
        raise ValueError(f"{name} = {value} is outside {ends[0]}{low:g}, {high:g}{ends[1]}")
    return number


def check_numbers(name: str, x: Any, low: float, high: float, ends: str = "[]") -> NDArray[np.float64]:
    """Return `x` as a new C-ordered array of doubles, each of which passes `check_number`."""
    values = np.asarray(x)
    if values.ndim == 0:
        return np.array(check_number(name, x, low, high, ends))
    if values.dtype.kind not in "fiu":
        raise TypeError(f"{name} holds {values.dtype} values, not real numbers")
    values = values.astype(np.float64, order="C")
    for index in np.argwhere(~_inside(values, low, high, ends))[:1]:
        check_number(f"{name}{index.tolist()}", values[*index], low, high, ends)
    return values


def _inside(x: Any, low: float, high: float, ends: str) -> Any:
    return (x > low if ends[0] == "(" else x >= low) & (x < high if ends[1] == ")" else x <= high)


def check_level(level: Any) -> float:
    """Return a test's level, or an error rate; None is the default."""
    return DEFAULT_LEVEL if level is None else check_number("level", level, 0, 1, "()")


def check_count(name: str, value: Any, low: int = 1, high: int = 2**53) -> int:
    """Return `value` as an int if it is a whole number from `low` to `high`; 1e6 is one."""
    if not check_number(name, value, low, high).is_integer():
        raise ValueError(f"{name} = {value} is not a whole number")
    return int(value)


def check_method(method: Any, alpha0: Any, n: int | None = None) -> Method:
    """Return the kernels' form of a method's name and α0, checking that it has a rank at size `n`."""
    name = check_choice("method", method, METHODS)
    formula = DEFINITIONS[name.removesuffix("_plus")].formula
    checked = Method(formula, name.endswith("_plus"), check_number("alpha0", alpha0, 0, 1, "(]"))
    if n is not None and last_rank(checked, n) < 1:
        raise ValueError(f"method = {name!r} needs at least 2 values, and n = {n}")
    return checked


def pair_methods(method: Any, alpha0: Any) -> list[tuple[Any, Any]]:
    """Pair one method or a sequence of them with one α0 or one each."""
    several = isinstance(method, Sequence | np.ndarray) and not isinstance(method, str)
    names = list(method) if several else [method]
    if not names:
        raise ValueError("method is an empty sequence")
    levels = list(alpha0) if several and np.ndim(alpha0) else [alpha0] * len(names)
    if len(levels) != len(names):
        raise ValueError(f"alpha0 has {len(levels)} values for {len(names)} methods")
    return list(zip(names, levels, strict=True))


def check_memory(what: str, size: float) -> None:
    """Refuse `what`, which needs `size` bytes, if this machine has less memory."""
    if size > 2**28 and hasattr(os, "sysconf"):
        installed = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        if size > installed:
            raise MemoryError(
                f"{what} needs {size / 1e9:,.1f} GB, and this machine has {installed / 1e9:,.1f} GB"
            )


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the extra that installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(f"this needs {module}: install fasthc with its [{extra}] extra") from error
