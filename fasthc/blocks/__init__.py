"""Blocks of correlated features: finding them, and scoring how well each separates two classes."""

from .lasso import GraphicalLasso, graphical_lasso
from .skeleton import Skeleton, find_blocks, find_skeleton
from .strength import BlockStrength, bayes_error, block_strength

__all__ = [
    "BlockStrength",
    "GraphicalLasso",
    "Skeleton",
    "bayes_error",
    "block_strength",
    "find_blocks",
    "find_skeleton",
    "graphical_lasso",
]
