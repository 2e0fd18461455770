"""Fast Higher Criticism: detect, select and classify with rare and weak signals.

Each name is imported on first use, so that a script pays only for the parts that it calls.
"""

import importlib
import re
from pathlib import Path
from typing import Any

__version__ = "0.4.0"

_STUB = Path(__file__).with_suffix(".pyi").read_text(encoding="utf-8")
_HOMES = {name: home for home, name in re.findall(r"^from (\S+) import (\w+)", _STUB, re.MULTILINE)}
__all__ = [name for name, home in _HOMES.items() if home != "."]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fasthc' has no attribute {name!r}")
    if _HOMES[name] == ".":
        return importlib.import_module(f".{name}", __name__)
    globals()[name] = getattr(importlib.import_module(_HOMES[name], __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(_HOMES)
