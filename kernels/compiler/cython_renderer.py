"""Render the kernels as one Cython module. Only setup.py uses this.

An array becomes a struct of a pointer and two lengths: memoryviews count references on every
slice, and take longer to unpack than a small call takes to run.
"""

import ast
import importlib
import inspect
import math
import textwrap
from collections.abc import Iterable
from types import FunctionType
from typing import Any, get_args

import numpy as np

from .backend import KERNELS, module_name, source_digest, symbol
from .types import NUMBERS, SCALARS, Array, Kind, describe, floating_position, is_record, members

PRELUDE = """\
# cython: language_level=3, infer_types=True, cdivision=True, cpow=True, auto_pickle=False
cimport cython
cimport numpy as cnp
from cpython.tuple cimport PyTuple_GetItem
from libc cimport math
from libc.string cimport memcpy
cnp.import_array()
ctypedef int boolean  # Not bint: a variable that adds a bint to an integer is inferred as an object.
"""
ARRAY = """\
ctypedef cnp.{0}_t {0}
ctypedef struct {0}_array:
    {0}* data
    cnp.int64_t rows
    cnp.int64_t columns
cdef inline {0}_array {0}_slice({0}_array a, cnp.int64_t start, cnp.int64_t stop) noexcept nogil:
    return {0}_array(a.data + start * a.columns, max(min(stop, a.rows) - start, 0), a.columns)
cdef inline {0}_array {0}_row({0}_array a, cnp.int64_t row) noexcept nogil:
    return {0}_array(a.data + row * a.columns, a.columns, 1)
cdef inline {0}_array {0}_unpack(cnp.ndarray a, int ndim, bint readonly) except *:
    if not (a is not None and a.ndim == ndim and cnp.PyArray_ISCARRAY_RO(a)
            and cnp.PyArray_EquivTypenums(cnp.PyArray_TYPE(a), cnp.NPY_{1})
            and (readonly or cnp.PyArray_ISWRITEABLE(a))):
        raise TypeError("the kernel takes a contiguous {0} array")
    return {0}_array(<{0}*>cnp.PyArray_DATA(a), a.shape[0], a.shape[1] if ndim == 2 else 1)
"""
REINTERPRET = """\
cdef inline {1} types_{0}({2} x) noexcept nogil:
    cdef {1} result = 0
    memcpy(&result, &x, 8)
    return result
"""
SHIFT = "cdef inline int32 types_shift_down(int32 x, int32 bits) noexcept nogil:\n    return x >> bits\n"


def _literal(value: Any) -> str:
    if isinstance(value, bool):
        return f"(<boolean>{int(value)})"
    if isinstance(value, int | np.integer):
        return f"({value}{'ULL' if isinstance(value, np.uint64) else 'LL'})"
    special = {"inf": "math.INFINITY", "-inf": "(-math.INFINITY)", "nan": "math.NAN"}
    return special.get(repr(float(value)), f"({float(value)!r})")


def _code(template: str, *nodes: ast.expr) -> ast.expr:
    """Splice expressions into Cython text; ``ast.unparse`` prints a Name's text as it is."""
    return ast.Name(template.format(*(f"({ast.unparse(node)})" for node in nodes)))


class _Module:
    """The definitions rendered so far, each after those that it uses."""

    def __init__(self) -> None:
        self.definitions = {
            "types_float_to_bits": REINTERPRET.format("float_to_bits", "int64", "float64"),
            "types_bits_to_float": REINTERPRET.format("bits_to_float", "float64", "int64"),
            "types_shift_down": SHIFT,
        }

    def c_type(self, kind: Kind) -> str:
        if isinstance(kind, str):
            return kind
        if isinstance(kind, Array):
            return f"{kind.dtype}_array"
        name = f"{module_name(kind)}_{kind.__name__}"
        fields = "".join(f"    {self.c_type(item)} {field}\n" for field, item in members(kind).items())
        self.definitions[name] = f"ctypedef struct {name}:\n{fields}"
        return name

    def table(self, values: Any) -> str:
        """Define a constant array, and return an expression for it."""
        content = f"= [{', '.join(map(_literal, values.ravel()))}]\n"
        name = f"table_{id(values)}"
        self.definitions[name] = f"cdef {values.dtype}[{values.size}] {name} {content}"
        return f"{values.dtype}_array(&{name}[0], {len(values)}, {values.size // len(values)})"

    def returns(self, function: FunctionType) -> str:
        hint = function.__annotations__["return"]
        if get_args(hint):
            return f"({', '.join(self.c_type(describe(item, 'float64')) for item in get_args(hint))})"
        return "void" if hint is None else self.c_type(describe(hint, "float64"))

    def function(self, function: FunctionType, floating: str) -> str:
        """Define one version of a function, and return its name."""
        name = symbol(function, floating)
        if name not in self.definitions:
            declared = ", ".join(f"{self.c_type(k)} {a}" for a, k in members(function, floating).items())
            tree: Any = ast.parse(inspect.getsource(function)).body[0]
            lower = _Lower(self, function, floating)
            body = "\n".join(ast.unparse(ast.fix_missing_locations(lower.visit(s))) for s in tree.body)
            qualifier = "inline " if hasattr(function, "inline") else ""
            header = f"cdef {qualifier}{self.returns(function)} {name}({declared}) noexcept nogil:"
            self.definitions[name] = f"{header}\n{textwrap.indent(body, '    ')}\n"
        return name

    def unpack(self, kind: Kind, value: str) -> str:
        """Return the expression that turns a Python object into its C counterpart."""
        if isinstance(kind, str):
            return f"<{'bint' if kind == 'boolean' else kind}>{value}"
        if isinstance(kind, Array):
            return f"{kind.dtype}_unpack({value}, {kind.ndim}, {kind.readonly})"
        item = f"(<object>PyTuple_GetItem({value}, {{}}))"  # Indexing a subclass of tuple is slow.
        fields = (self.unpack(k, item.format(i)) for i, k in enumerate(members(kind).values()))
        return f"{self.c_type(kind)}({', '.join(fields)})"

    def export(self, function: FunctionType, floating: str) -> None:
        """Define the Python function that calls one version of a kernel without the GIL."""
        name, kinds = self.function(function, floating), members(function, floating)
        call = f"{name}({', '.join(f'c_{arg}' for arg in kinds)})"
        lines = [f"def py_{name}({', '.join(kinds)}, /):"]
        lines += [f"cdef {self.c_type(k)} c_{arg} = {self.unpack(k, arg)}" for arg, k in kinds.items()]
        if self.returns(function) == "void":
            lines += ["with nogil:", f"    {call}"]
        else:
            lines += ["with nogil:", f"    returned = {call}", "return returned"]
        self.definitions[f"py_{name}"] = "\n    ".join(lines) + "\n"


class _Lower(ast.NodeTransformer):
    """Resolve global names, index through pointers, and keep Python's meaning where C's differs."""

    def __init__(self, module: _Module, function: FunctionType, floating: str) -> None:
        self.module = module
        self.kinds: dict[str, Kind | None] = dict(members(function, floating))
        scope = {"int": int, "float": float, "bool": bool} | function.__globals__
        self.scope = {k: v for k, v in scope.items() if k not in function.__code__.co_varnames}

    def constant(self, node: ast.expr) -> Any:
        return self.scope.get(node.id) if isinstance(node, ast.Name) else None

    def kind(self, node: ast.expr) -> Kind | None:
        """Return the array or record type of an expression not yet lowered. Cython infers the rest."""
        match node:
            case ast.Name() if isinstance(table := self.constant(node), np.ndarray):
                return Array(str(table.dtype), table.ndim, readonly=True)
            case ast.Name(name):
                return self.kinds.get(name)
            case ast.Attribute(owner, field) if is_record(record := self.kind(owner)):
                return members(record)[field]
            case ast.Subscript(owner, index) if isinstance(array := self.kind(owner), Array):
                indices = index.elts if isinstance(index, ast.Tuple) else [index]
                ndim = array.ndim - sum(not isinstance(item, ast.Slice) for item in indices)
                return array._replace(ndim=ndim) if ndim else None
            case ast.Call(name):
                callee = self.constant(name)
                made = callee.__annotations__["return"] if isinstance(callee, FunctionType) else callee
                return made if is_record(made) else None
            case ast.IfExp(_, chosen):
                return self.kind(chosen)
        return None

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        pairs = [(node.targets[0], node.value)]
        if isinstance(node.targets[0], ast.Tuple) and isinstance(node.value, ast.Tuple):
            pairs = list(zip(node.targets[0].elts, node.value.elts, strict=True))
        self.kinds |= {name.id: self.kind(value) for name, value in pairs if isinstance(name, ast.Name)}
        return self.generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return ast.Name(_literal(node.value)) if isinstance(node.value, int) else node

    def visit_Name(self, node: ast.Name) -> ast.expr:
        value = self.constant(node)
        if isinstance(value, np.ndarray):
            return ast.Name(self.module.table(value))
        return ast.Name(_literal(value)) if isinstance(value, int | float | np.number) else node

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        match node:
            case ast.Subscript(ast.Attribute(owner, "shape"), ast.Constant(axis)):
                return _code("{}.columns" if axis else "{}.rows", self.visit(owner))
            case ast.Subscript(owner, ast.Tuple([row, column])):
                return self.visit(ast.Subscript(ast.Subscript(owner, row), column))
        array, owner = self.kind(node.value), self.visit(node.value)
        if not isinstance(array, Array):
            return ast.Subscript(owner, node.slice)
        if isinstance(node.slice, ast.Slice):
            start = self.visit(node.slice.lower or ast.Constant(0))
            stop = self.visit(node.slice.upper) if node.slice.upper else _code("{}.rows", owner)
            return _code(array.dtype + "_slice({}, {}, {})", owner, start, stop)
        template = "{}.data[{}]" if array.ndim == 1 else array.dtype + "_row({}, {})"
        return _code(template, owner, self.visit(node.slice))

    def visit_Call(self, node: ast.Call) -> ast.expr:
        name, callee = ast.unparse(node.func), self.constant(node.func)
        kinds = [self.kind(argument) for argument in node.args]
        if name == "range" and len(node.args) == 3:  # Cython needs to see the sign of the step.
            step = eval(ast.unparse(node.args[2]), self.scope)
            return _code(f"range({{}}, {{}}, {step})", *map(self.visit, node.args[:2]))
        arguments = [self.visit(argument) for argument in node.args]
        if name == "len":
            return _code("{}.rows", *arguments)
        if name == "abs":
            return _code("math.fabs({})", *arguments)
        if callee is bool:
            return _code("(<boolean><bint>{})", *arguments)
        if callee in SCALARS:
            return _code(f"(<{SCALARS[callee]}>{{}})", *arguments)
        if callee in (math.floor, math.ceil):
            return _code(f"(<int64>math.{name}({{}}))", *arguments)
        if is_record(callee):
            name = self.module.c_type(callee)
        elif isinstance(callee, FunctionType):
            position = floating_position(source := inspect.unwrap(callee))
            array = None if position is None else kinds[position]
            name = self.module.function(source, array.dtype if isinstance(array, Array) else "float64")
        elif getattr(callee, "__module__", None) == "math":
            name = f"math.{callee.__name__}"
        return ast.Call(ast.Name(name), arguments, [])

    def visit_Compare(self, node: ast.expr) -> ast.expr:
        self.generic_visit(node)
        return _code("(<boolean><bint>{})", node)

    visit_BoolOp = visit_Compare

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        return self.visit_Compare(node) if isinstance(node.op, ast.Not) else self.generic_visit(node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.op, ast.Div):  # C would truncate int / int.
            node.left = _code("(<float64>{})", node.left)
        return node


def render(names: Iterable[str] = ()) -> str:
    """Return the Cython source for the kernels of the named modules; by default, of all."""
    names = list(names) or sorted(path.stem for path in KERNELS.glob("[a-z]*.py"))
    module = _Module()
    for name in names:
        for value in vars(importlib.import_module(f"..{name}", __package__)).values():
            if isinstance(value, FunctionType) and hasattr(value, "__wrapped__"):
                for floating in ("float64", "float32"):
                    module.export(inspect.unwrap(value), floating)
    arrays = (ARRAY.format(number, number.upper()) for number in NUMBERS)
    digests = {name: source_digest(name) for name in names}
    return "\n".join([PRELUDE, *arrays, *module.definitions.values(), f"DIGESTS = {digests!r}\n"])
