"""What the names of `fasthc.jit` do in compiled code.

Each calls the kernel that its Python function calls. Whatever the kernel does not answer goes to
that function, so the checks and their messages exist once.
"""
# mypy: allow-untyped-defs, allow-untyped-decorators

import functools
import inspect
import logging
import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core.errors import TypingError
from numba.extending import overload

from .._checks import METHODS, check_method
from ..detection.layout import ONE_ROW
from ..detection.scores import MAX_DF, MIN_DF, check_scale
from ..detection.scratch import MAX_LENGTH
from ..detection.transforms import NO_DF
from ..kernels import pvalues, scan, sums
from ..kernels.compiler.numba_loader import compile_kernel
from ..kernels.packed import unpack_statistic
from ..kernels.tails import CHI2, Scale, Z
from . import functions

Implementation = Callable[..., Any]

FORMULAS, PLUSES, _ = zip(*(check_method(name, 1.0) for name in METHODS), strict=True)
_holds_gil = types.ExternalFunction("PyGILState_Check", types.intc())


def _call(name: str, arguments: tuple[Any, ...], may_raise: bool) -> float:
    try:
        result = getattr(functions, name)(*arguments)
    except (ValueError, TypeError) as error:
        if may_raise:
            raise
        logging.getLogger("fasthc").error("fasthc.jit.%s gives NaN: %s", name, error)
        return math.nan
    return result if isinstance(result, float) else math.nan


@numba.njit
def _in_python(name: str, arguments: tuple[Any, ...]) -> float:
    # In prange, Numba drops an exception silently, and with it the rest of the thread's iterations.
    # The caller's own thread may run some of them; the sign of prange is that the GIL is released.
    may_raise = _holds_gil() != 0
    with numba.objmode(result="float64"):
        result = _call(name, arguments, may_raise)
    return result


@functools.cache
def _compiled(function: Any, dtype: str) -> Any:
    """Return a kernel's machine code. Loading it from the cache is quicker than compiling it anew."""
    return compile_kernel(inspect.unwrap(function), dtype)


def _flattener(name: str, x: Any, vector: bool) -> tuple[Implementation, str]:
    """Return a function that lays out arrays of the type `x` for the kernels, and their dtype."""
    if not isinstance(x, types.Array) or not isinstance(x.dtype, types.Float | types.Integer):
        raise TypingError(f"{name} has the type {x}; it must be an array of real numbers")
    if vector:
        functions.check_vector(name, x.ndim)
    dtype = np.float32 if x.dtype == types.float32 else np.float64
    if x.layout == "C" and x.aligned and isinstance(x.dtype, types.Float):
        return numba.njit(lambda array: array.reshape(array.size)), dtype.__name__

    def copy(array: Any) -> Any:
        flat = np.empty(array.size, dtype)
        for i, value in enumerate(array.flat):
            flat[i] = value
        return flat

    return numba.njit(copy), dtype.__name__


def _constant(name: str, option: Any) -> Any:
    if isinstance(option, types.StringLiteral):
        return option.literal_value
    if isinstance(option, types.Omitted):
        return option.value
    if isinstance(option, types.Type) and option != types.none:
        raise TypingError(f"{name} must be a string that is known when the caller is compiled")
    return None if option == types.none else option


def _scale(kind: Any, alternative: Any, df: Any) -> tuple[Scale, float]:
    """Check the options that are known by now. Return their scale, and the largest df."""
    absent = df in (None, types.none) or isinstance(df, types.Omitted)
    kind, alternative = _constant("kind", kind), _constant("alternative", alternative)
    try:
        scale = check_scale(kind, alternative, None if absent else 1.0)
    except ValueError as error:
        raise TypingError(str(error).replace("df = 1.0", "df")) from None
    return scale, MAX_DF if scale.kind == CHI2 else math.inf


@overload(functions.statistic, prefer_literal=True, strict=False)
def _statistic(
    p: Any,
    method: Any = "hc",
    alpha0: Any = 0.5,
    kind: Any = "p",
    alternative: Any = None,
    df: Any = None,
) -> Implementation:
    (code, sign, two_sided, _), most_df = _scale(kind, alternative, df)
    flatten, dtype = _flattener("p", p, vector=True)
    maximum, scratch_sizes = _compiled(scan.row_maximum, dtype), _compiled(scan.scratch_sizes, dtype)
    unpack = _compiled(unpack_statistic, dtype)

    def statistic(p, method="hc", alpha0=0.5, kind="p", alternative=None, df=None):
        row, degrees = 0, 1.0 if df is None else float(df)
        while row < len(METHODS) and METHODS[row] != method:
            row += 1
        if (
            row < len(METHODS)
            and 0 < alpha0 <= 1
            and MIN_DF <= degrees <= most_df
            and 0 < len(p) <= MAX_LENGTH
        ):
            floats, ints = scratch_sizes(len(p))
            value, rank, _, count = maximum(
                flatten(p), np.empty(floats), np.empty(ints, np.int32), False, 0,
                FORMULAS[row], PLUSES[row], float(alpha0), code, sign, two_sided, degrees,
            )  # fmt: skip
            if rank <= count == len(p):
                return unpack(value)
        return _in_python("statistic", (p, method, alpha0, kind, alternative, df))

    return statistic


@overload(functions.pvalues, prefer_literal=True, strict=False, jit_options={"forceinline": True})
def _pvalues(
    x: Any, kind: Any, alternative: Any = None, df: Any = None, log: Any = False
) -> Implementation:
    (code, sign, two_sided, _), most_df = _scale(kind, alternative, df)
    if isinstance(x, types.Float | types.Integer):
        pvalue, quick = (_compiled(f, "float64") for f in (pvalues.pvalue, pvalues.lone_normal_pvalue))

        def of_number(x, kind, alternative=None, df=None, log=False):
            degrees = 1.0 if df is None else float(df)
            if MIN_DF <= degrees <= most_df:
                scale = Scale(code, sign, two_sided, degrees)
                p = quick(scale, float(x), bool(log)) if code == Z else math.nan
                p = p if p == p else pvalue(scale, float(x), bool(log))
                if p == p:
                    return p
            return _in_python("pvalues", (x, kind, alternative, df, log))

        return of_number
    flatten, dtype = _flattener("x", x, vector=False)
    fill = _compiled(pvalues.fill_pvalues, dtype)

    def of_array(x, kind, alternative=None, df=None, log=False):
        p, degrees = np.empty(x.size), 1.0 if df is None else float(df)
        valid = MIN_DF <= degrees <= most_df and x.size > 0
        if not valid or fill(flatten(x), NO_DF, p, bool(log), code, sign, two_sided, degrees):
            p[:] = _in_python("pvalues", (x, kind, alternative, df, log))
        return p.reshape(x.shape)

    return of_array


@overload(functions.block_chi2, strict=False)
def _block_chi2(z: Any, blocks: Any) -> Implementation:
    if not isinstance(blocks, types.Integer):
        raise TypingError(f"blocks has the type {blocks}; it must be an integer, the size of a block")
    flatten, dtype = _flattener("z", z, vector=True)
    fill = _compiled(sums.fill_equal_blocks, dtype)

    def block_chi2(z, blocks):
        size = int(np.int64(blocks))
        out = np.empty(-(-len(z) // max(size, 1)))
        if not 0 < size <= len(z) or fill(flatten(z), ONE_ROW, 1, len(z), size, out):
            out[:] = _in_python("block_chi2", (z, blocks))
        return out

    return block_chi2
