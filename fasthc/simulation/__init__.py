"""Models, their Monte Carlo simulation, and the driver that spreads it over threads and ranks."""
