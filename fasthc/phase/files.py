"""Read a stored map of either kind."""

from typing import Any

from .._checks import check_choice
from ..jobs import store
from .classification import ClassificationDiagram
from .detection import PhaseDiagram
from .maps import CONTENT

KINDS = {kind.problem: kind for kind in (PhaseDiagram, ClassificationDiagram)}


def load_diagram(path: store.FilePath) -> Any:
    """Read a phase diagram or a classification diagram from its .npz file."""
    fields = store.read(path, CONTENT)
    return KINDS[check_choice(f"{path}: problem", fields.get("problem"), KINDS)].from_fields(fields)
