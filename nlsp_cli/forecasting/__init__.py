"""Forecasts of a series: candidates, their weights, their distributions and their verification."""
