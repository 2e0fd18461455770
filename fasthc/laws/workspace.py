"""The scratch arrays of the crossing kernels."""

import numpy as np
from numpy.typing import NDArray

from ..kernels.crossing import scratch_size
from ..kernels.panels import COLUMNS

PANELS = 512  # Several times what any null law needs.


def workspace(panels: int = PANELS) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return an empty mesh and the scratch array that goes with it."""
    return np.empty((panels, COLUMNS)), np.empty(scratch_size(panels))
