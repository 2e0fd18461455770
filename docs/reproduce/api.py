"""The list of public names in api.md, from their signatures and docstrings."""

import inspect

import fasthc

from . import write_table


def public_names():
    """Yield each module's name and its public functions and classes."""
    yield "fasthc", [getattr(fasthc, name) for name in fasthc.__all__]
    for name in sorted({*dir(fasthc)} - {*fasthc.__all__}):
        module = getattr(fasthc, name)
        own = [k for k, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__]
        yield (
            module.__name__,
            [getattr(module, k) for k in getattr(module, "__all__", own) if k[0] != "_"],
        )


def row(item):
    """A function's positional arguments, and the first line of the docstring."""
    parameters = inspect.signature(item).parameters.values()
    shown = [str(p.replace(annotation=p.empty)) for p in parameters if p.kind < p.KEYWORD_ONLY]
    call = f"({', '.join(shown + ['…'] * (len(shown) < len(parameters)))})"
    summary = item.__doc__.splitlines()[0].replace("|", r"\|")
    return f"`{item.__name__}{call if inspect.isfunction(item) else ''}`", summary


def main(data):
    for module, items in public_names():
        write_table("api.md", module, ("name", "summary"), map(row, items))
