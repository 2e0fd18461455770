"""Compile kernels with Numba, each on first use, through a cache that many processes can share."""

import contextlib
import functools
import hashlib
import inspect
import threading
from types import FunctionType
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Flags, compile_extra
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, type_callable

from .backend import module_name, source_digest, symbol
from .types import Array, Kind, members

# Kernels allocate nothing, so they need no reference counts (`_nrt`) on the arrays that they pass on.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_registered: set[FunctionType] = set()
_lock = threading.RLock()


def register_callees(caller: Any) -> None:
    """Let compiled code call every function that `caller` reaches."""
    with _lock:
        for name in caller.__code__.co_names:
            callee = caller.__globals__.get(name)
            if isinstance(callee, FunctionType) and callee not in _registered:
                _register(callee)


def _register(callee: FunctionType) -> None:
    source = inspect.unwrap(callee)

    def typer(*given: Any) -> Any:
        declared = zip(members(source).values(), given, strict=True)
        return _compile_callee(source, tuple(_parameter_type(*pair) for pair in declared)).signature

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        compiled = _compile_callee(source, signature.args)
        context.add_linking_libs([compiled.library, *compiled.library.callees])
        return context.call_internal(builder, compiled.fndesc, signature, arguments)

    typer.__signature__ = inspect.signature(source)  # type: ignore[attr-defined]
    type_callable(callee)(lambda context: typer)
    lower_builtin(callee, numba.types.VarArg(numba.types.Any))(lower)
    _registered.add(callee)
    register_callees(source)


class _Unoptimised(JITCodeLibrary):  # type: ignore[misc]
    """A callee's code, left for the kernel at the top to link, optimise and assemble.

    Numba would do all three again at every level of calls, which is most of the time that it takes.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.callees: dict[Any, None] = {}  # At any depth, in the order of their first call.

    def add_linking_library(self, library: Any) -> None:
        self.callees[library] = None

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@functools.cache
def _compile_callee(source: FunctionType, parameters: tuple[Any, ...]) -> Any:
    options = _OPTIONS | {"nopython": True, "no_rewrites": True, "no_cpython_wrapper": True}
    flags = cpu_target.options.parse_as_flags(Flags(), options)
    flags.no_compile, flags.forceinline = True, hasattr(source, "inline")
    typing, target = cpu_target.typing_context, cpu_target.target_context
    library = _Unoptimised(target.codegen(), source.__name__)
    return compile_extra(typing, target, source, parameters, None, flags, {}, library)


def _parameter_type(kind: Kind, given: Any) -> Any:
    """Convert an argument as C would, so that a callee is compiled once for each floating dtype."""
    if isinstance(kind, Array):
        return given.copy(readonly=kind.readonly)
    return _numba_type(kind) if isinstance(kind, str) else numba.types.unliteral(given)


def _numba_type(kind: Kind) -> Any:
    if isinstance(kind, str):
        return getattr(numba.types, kind)
    if isinstance(kind, Array):
        return numba.types.Array(_numba_type(kind.dtype), kind.ndim, "C", readonly=kind.readonly)
    return numba.types.BaseTuple.from_types([_numba_type(f) for f in members(kind).values()], kind)


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, which neither a full disk nor an unreadable file can stop."""

    def load_overload(self, signature: Any, target: Any) -> Any:
        """Load without first preparing the compiler, which is half of a short script's time."""
        with contextlib.suppress(OSError):
            return self._load_overload(signature, target)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(signature, compiled)


def compile_kernel(source: FunctionType, floating: str) -> Any:
    """Compile one version of a kernel, or load it from the cache."""
    register_callees(source)
    # Numba names cache files after __qualname__, and notices edits to the function's own file only.
    # A name that fixes the source, the signature and the processor also ends a race: processes that
    # add different versions under one name can number their files alike, and load each other's code.
    processor = cpu_target.target_context.codegen().magic_tuple()
    build = (source_digest(module_name(source)), numba.__version__, processor, numba.config.BOUNDSCHECK)
    function = FunctionType(source.__code__, source.__globals__)
    tag = hashlib.sha256(repr(build).encode()).hexdigest()[:12]
    function.__qualname__ = f"{symbol(source, floating)}_{tag}"
    signature = tuple(_numba_type(kind) for kind in members(source, floating).values())
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # No cache directory is writable.
        dispatcher._cache = _Cache(function)
    dispatcher.compile(signature)
    dispatcher.disable_compile()
    return dispatcher
