"""Models, their Monte Carlo simulation, and the driver that spreads it over threads and ranks."""

from .models import ChiSquareMixture, DistributionMixture, NormalMixture
from .replicates import simulate

__all__ = ["ChiSquareMixture", "DistributionMixture", "NormalMixture", "simulate"]
