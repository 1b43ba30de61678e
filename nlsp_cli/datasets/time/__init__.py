"""A table as a time series: its times, its calendar and its windows."""
