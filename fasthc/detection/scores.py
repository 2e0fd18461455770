"""Users' scores as the kernels take them, and the errors that say what is wrong with them."""

import math
import numbers
from decimal import Decimal
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

from .._checks import check_choice, check_memory, check_number
from ..kernels.tails import CHI2, LOGP, NEGLOG10P, P, Scale, T, Z, key_limits
from .frames import as_ndarray

KINDS = {"p": P, "logp": LOGP, "neglog10p": NEGLOG10P, "z": Z, "t": T, "chi2": CHI2}
ALTERNATIVES = ("two-sided", "greater", "less")
NAN_POLICIES = ("raise", "omit", "propagate")
COMPLAINTS = {
    P: 'is not a p-value; for z-scores pass kind="z"',
    LOGP: 'is not the logarithm of a p-value; for −log10 p pass kind="neglog10p"',
    NEGLOG10P: 'is not −log10 of a p-value; for log p pass kind="logp"',
    CHI2: 'is not a χ² statistic; for z-scores pass kind="z"',
}
FLOATING = {np.dtype(np.float64): "float64", np.dtype(np.float32): "float32"}
MIN_DF = 1e-3  # The relative error of a χ² tail grows as 5e-14/df.
MAX_DF = 1e15  # Of χ². Student's law has a limit, and takes infinity.

Scores = NDArray[np.floating[Any]]


def check_scale(kind: Any, alternative: Any = None, df: Any = None) -> Scale:
    """Return the kernels' description of a kind of score."""
    code = KINDS[check_choice("kind", kind, KINDS)]
    if alternative is not None and code not in (Z, T):
        raise ValueError(f"alternative = {alternative!r} applies to kind 'z' or 't', not {kind!r}")
    if df is not None and code not in (T, CHI2):
        raise ValueError(f"df = {df!r} applies to kind 't' or 'chi2', not {kind!r}")
    if code in (T, CHI2):
        if df is None:
            raise ValueError(f"kind = {kind!r} needs df, the degrees of freedom")
        if not isinstance(df, int | float) and np.ndim(df):
            raise TypeError(
                'df must be one number; for several pass pvalues(..., log=True) as kind="logp"'
            )
        df = check_number("df", df, MIN_DF, math.inf if code == T else MAX_DF)
    side = check_choice("alternative", "two-sided" if alternative is None else alternative, ALTERNATIVES)
    sign = 1.0 if code in (P, LOGP) or side == "less" else -1.0
    return Scale(code, sign, code in (Z, T) and side == "two-sided", df or 0.0)


def element(name: str, array: NDArray[Any], flat_index: Any) -> str:
    """Return text such as ``x[2, 17] = 1.7`` for an error message."""
    index = np.unravel_index(flat_index, array.shape)
    value = array[index]
    shown = repr(str(value)) if isinstance(value, str) else str(value)
    shown = shown if len(shown) <= 80 else f"{shown[:60]}…"
    return f"{name}[{', '.join(map(str, index))}] = {shown}" if index else f"{name} = {shown}"


def is_plain(x: Any) -> TypeGuard[Scores]:
    """Tell whether `x` is a vector that the kernels take as it is."""
    vector = type(x) is np.ndarray and x.ndim == 1
    return vector and x.dtype in FLOATING and x.flags.num & 0x101 == 0x101  # Contiguous and aligned.


def as_scores(x: Any, name: str = "x") -> Scores:
    """Return `x` as a float32 or float64 array, not copied if it is one. Masked values become NaN."""
    if type(x) is np.ndarray and x.dtype in FLOATING and x.flags.aligned and x.size:
        return x
    try:
        array = np.asarray(as_ndarray(x, "fiu"))
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array; for ragged sets pass groups") from error
    if array.size == 0:
        raise ValueError(f"{name} is empty: its shape is {array.shape}")
    mask = mask_of(x)
    if array.dtype.kind not in "fiu":
        array = array if isinstance(x, np.ndarray) else np.asarray(x, dtype=object)
        array = _from_objects(array, mask, name)
    dtype = np.float32 if array.dtype.kind == "f" and array.itemsize == 4 else np.float64
    if not array.flags.aligned or array.dtype != dtype or mask is not None:
        check_memory(f"a copy of {name}", 8.0 * array.size)
        array = array.astype(dtype)
    if mask is not None:
        array[mask] = np.nan
    return array


def as_array(x: Any) -> Scores:
    """Convert a list or a table once, for code that reads it twice. A mask stays a mask."""
    scores, mask = as_scores(x), mask_of(x)
    return scores if mask is None else np.ma.array(scores, mask=mask)


def mask_of(x: Any) -> NDArray[np.bool_] | None:
    """Return the mask of a masked array, or of lists of them, if it hides something."""
    if isinstance(x, (list, tuple)) and x and isinstance(x[0], (np.ndarray, list, tuple)):
        if len(x) > 16 and set(map(type, x)) <= {list, tuple, np.ndarray} and np.ndim(x[0]) < 2:
            return None
        masks = [mask_of(row) for row in x]
        if not (hiding := [mask for mask in masks if mask is not None]):
            return None
        return np.array([np.zeros_like(hiding[0]) if mask is None else mask for mask in masks])
    subclass = isinstance(x, np.ndarray) and type(x) is not np.ndarray  # Spares importing numpy.ma.
    return np.ma.getmaskarray(x) if subclass and np.ma.is_masked(x) else None


def _from_objects(array: NDArray[Any], mask: NDArray[np.bool_] | None, name: str) -> Scores:
    """Convert real numbers of any class. None and pandas' NA become NaN."""
    if array.dtype != object or array[()] is None:
        raise TypeError(f"{element(name, array, 0)} is not a real number")
    objects = array if mask is None else np.where(mask, np.nan, array)
    values = objects.ravel().tolist()
    others = {
        kind
        for kind in set(map(type, values))
        if not issubclass(kind, numbers.Real | Decimal) or issubclass(kind, bool | np.timedelta64)
    }
    for i, value in enumerate(values if others else ()):
        if type(value) in others:
            if value is not None and type(value).__name__ != "NAType":
                raise TypeError(f"{element(name, array, i)} is not a real number")
            values[i] = math.nan
    return np.array(values, np.float64).reshape(array.shape) if others else objects.astype(np.float64)


def keys_of(scores: Scores, scale: Scale, dtype: Any = np.float64) -> NDArray[Any]:
    """Return a new C-ordered array of keys, which rise with the scores' p-values."""
    if scale.sign > 0.0 and not scale.two_sided:
        return scores.astype(dtype, order="C")
    keys = np.empty(scores.shape, dtype)
    return np.negative(np.abs(scores, out=keys) if scale.two_sided else scores, out=keys)


def sorted_keys(scores: Scores, scale: Scale, count: int) -> Scores:
    """Return all keys as a vector, with the `count` smallest of each sample first and in order."""
    keys = head = keys_of(scores, scale, scores.dtype)
    if 4 * count < 3 * (keys.shape[-1] - 400):
        keys.partition(count)
        head = keys[..., :count]
    head.sort()
    return keys.ravel()


def first_invalid(scores: Scores, scale: Scale) -> int | None:
    """Return the flat position of the first score that its kind rules out, if there is one."""
    if scale.kind not in COMPLAINTS:
        return None
    low, high = sorted(limit * scale.sign for limit in key_limits(scale))
    if np.fmin.reduce(scores, axis=None) < low or np.fmax.reduce(scores, axis=None) > high:
        return int(np.argmax((scores < low) | (scores > high)))
    return None


def check_values(x: Any, scores: Scores, scale: Scale, nan_policy: str, name: str = "x") -> None:
    """Name the first of ``scores = as_scores(x)`` that is invalid, or NaN against the policy."""
    if (first := first_invalid(scores, scale)) is not None:
        raise ValueError(f"{element(name, scores, first)} {COMPLAINTS[scale.kind]}")
    if nan_policy == "raise" and np.isnan(scores.min()):
        missing = unmasked_nan(x, scores)
        if missing.any():
            advice = 'to leave such values out pass nan_policy="omit"'
            raise ValueError(f"{element(name, scores, missing.argmax())} is missing; {advice}")


def unmasked_nan(x: Any, scores: Scores) -> NDArray[np.bool_]:
    """Return where `x` holds NaN, apart from what its mask hides."""
    mask = mask_of(x)
    return np.isnan(scores) if mask is None else np.isnan(scores) & ~mask


def along(array: NDArray[Any], axis: Any, name: str = "x") -> NDArray[Any]:
    """Return a view with `axis` last; None takes all values as one sample."""
    ndim = array.ndim
    if axis is None or (ndim == 0 and axis in (0, -1)):
        return array.reshape(-1)
    if not isinstance(axis, (int, np.integer)) or not -ndim <= axis < ndim:
        raise ValueError(f"axis = {axis!r} is not an axis of {name}, whose shape is {array.shape}")
    if axis in (-1, ndim - 1):
        return array
    if ndim == 2:
        return array.T
    order = list(range(ndim))
    order.append(order.pop(axis))
    return array.transpose(order)


def back_along(array: NDArray[Any], axis: Any, ndim: int) -> NDArray[Any]:
    """Undo `along` on the last `ndim` axes."""
    if axis is None or axis == -1:
        return array
    for position in range(-1, int(axis) % ndim - ndim, -1):
        array = array.swapaxes(position, position - 1)
    return array
