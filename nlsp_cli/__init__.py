"""Experiments on generalisation. `nlsp_cli.api` runs them; `nlsp_cli.core` is the mathematics."""

__version__ = "0.3.0"
