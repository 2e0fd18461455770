"""Models of rare and weak signals, and their Monte Carlo simulation."""

from .models import ChiSquareMixture, DistributionMixture, NormalMixture
from .replicates import simulate

__all__ = ["ChiSquareMixture", "DistributionMixture", "NormalMixture", "simulate"]
