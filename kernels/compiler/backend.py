"""Choose which compilation of the kernels runs, and hand calls to it."""

import functools
import hashlib
import importlib
import os
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, cast

import numpy as np

from .types import floating_position

KERNELS = Path(__file__).resolve().parent.parent


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Make `function` callable from Python as machine code. It takes positional arguments only."""
    position = floating_position(function)

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        single = position is not None and args[position].itemsize == 4
        return specialise(call, "float32" if single else "float64")(*args)

    return cast(Function, call)


@functools.cache
def specialise(entry: Any, floating: str) -> Callable[..., Any]:
    """Return the machine code behind a `kernel`, for one dtype of its floating arrays."""
    function, backend = entry.__wrapped__, _backend()[1]
    if backend_name() == "numba":
        return backend.compile_kernel(function, floating)
    if backend.DIGESTS.get(module_name(function)) != source_digest(module_name(function)):
        raise ImportError("fasthc's Cython extension is older than its kernels; reinstall fasthc")
    return getattr(backend, f"py_{symbol(function, floating)}")


@functools.cache
def unchecked(entry: Any, floating: str) -> Callable[..., Any]:
    """Return `specialise` without Numba's check of the arguments' types, which the caller must make."""
    code: Any = specialise(entry, floating)
    return code.get_overload(code.signatures[0]) if hasattr(code, "get_overload") else code


def backend_name() -> str:
    """Return the back end in use: ``"numba"`` or ``"cython"``."""
    return _backend()[0]


def module_name(function: Any) -> str:
    """Return the name of the file in kernels/ that defines `function`."""
    return function.__module__.rpartition(".")[2]


def symbol(function: Any, floating: str) -> str:
    """Return a name for one version of `function` that no other shares."""
    suffix = "" if floating_position(function) is None else f"_{floating}"
    return f"{module_name(function)}_{function.__name__}{suffix}"


@functools.cache
def source_digest(module: str) -> str:
    """Fingerprint a module of kernels, all that it imports and the compiler, to detect stale code."""
    paths = [KERNELS / f"{module}.py"] if module != "compiler" else sorted(KERNELS.glob("compiler/*.py"))
    text = "".join(path.read_text(encoding="utf-8") for path in paths)
    imported = re.findall(r"^from \.(\w+) import", text, re.MULTILINE) if module != "compiler" else []
    return hashlib.sha256("".join([text, *map(source_digest, imported)]).encode()).hexdigest()


@functools.cache
def has_simd(name: str) -> bool:
    """Tell whether NumPy uses a level of instructions: X86_V3 has AVX2, and X86_V4 AVX-512."""
    simd = np.show_config(mode="dicts").get("SIMD Extensions", {})
    return name in (*simd.get("baseline", ()), *simd.get("found", ()))


def _load(name: str) -> tuple[str, ModuleType]:
    if name == "numba":
        return name, importlib.import_module(".numba_loader", __package__)
    built = has_simd("X86_V3") and any(KERNELS.glob("compiler/_avx2.*"))
    try:
        return name, importlib.import_module("._avx2" if built else "._portable", __package__)
    except ModuleNotFoundError as error:
        raise ImportError("the Cython extension is not built; reinstall with a C compiler") from error


@functools.cache
def _backend() -> tuple[str, ModuleType]:
    if forced := os.environ.get("FASTHC_BACKEND"):
        if forced not in ("numba", "cython"):
            raise ValueError(f"FASTHC_BACKEND = {forced!r} is not 'numba' or 'cython'")
        return _load(forced)
    try:
        return _load("numba")
    except Exception as fault:  # A broken Numba raises anything from OSError to SystemError.
        try:
            backend = _load("cython")
        except ImportError as error:
            raise ImportError(f"fasthc has no back end: Numba fails ({fault}), and {error}") from fault
        if not (isinstance(fault, ModuleNotFoundError) and fault.name == "numba"):
            warnings.warn(f"Numba is broken ({fault}); fasthc runs on Cython", stacklevel=2)
        return backend
