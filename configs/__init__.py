"""The default configuration of each experiment, and example batches."""
