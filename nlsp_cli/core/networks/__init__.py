"""Networks with one hidden layer: their outputs, likelihoods, curvature and evidence."""
