"""Values in order of time: serial correlation, cycles, trends and lags."""
