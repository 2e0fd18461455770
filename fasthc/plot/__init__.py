"""Pictures of results. Each function draws on the Axes given, or on a new figure, and returns them."""

from .canvas import check_figure_path as check_figure_path
from .canvas import write_figure as write_figure
from .maps import error_map, error_maps, regions
from .samples import histograms, objective
from .skeleton import skeleton
from .sweeps import sweep

__all__ = ["error_map", "error_maps", "histograms", "objective", "regions", "skeleton", "sweep"]
