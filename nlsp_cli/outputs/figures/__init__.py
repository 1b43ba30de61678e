"""Drawing the figures that `outputs.plots` describes."""
