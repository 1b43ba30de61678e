"""How good a model is: cross-validation, baselines, scores, paired tests and importance."""
