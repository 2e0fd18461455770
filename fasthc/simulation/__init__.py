"""Models, their Monte Carlo simulation, and the driver that spreads it over threads and ranks."""

from .models import ChiSquareMixture, NormalMixture

__all__ = ["ChiSquareMixture", "NormalMixture"]
