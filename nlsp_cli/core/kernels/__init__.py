"""Gaussian processes: kernels, the search for one, and the posterior."""
