"""What the words in a report's tables mean, for a reader who has not seen the manual."""

import re
from collections.abc import Iterable

# A score's column opens with one of these, which says what rows it was taken on.
SCORED_ROWS = {
    "train": "training rows",
    "validation": "validation rows",
    "oob": "out-of-bag rows",
    "test": "test rows",
    "skill": "test rows",
    "crps": "test rows",
    "brier": "test rows",
}

ERROR = (
    "the mean square of predicted minus observed, in the target's unit squared; for classes, "
    "the share of rows misclassified"
)
NORMALISED_ERROR = (
    "the mean square of predicted minus observed, divided by the variance of the series"
)
NORMALISED = ("checkpoint 4.2", "checkpoint challenge", "sunspots")

SCORES = {
    "r2": "R², the share of the variance explained",
    "se": "standard error",
    "skill": "1 − error / the baseline's error, so 0 is no better than the baseline",
    "crps": "the error of the whole predicted distribution, in the target's unit",
    "brier": "the mean square error of the predicted probabilities",
    "coverage": "the share of observations inside their intervals",
    "gain": "the R² of a nonlinear fit minus that of a linear one",
    "alpha": "α, the weight decay",
}

MODELS = {
    "baseline": "what needs no predictors: the mean, the commonest class or the time of year",
    "climatology": "the usual value for the time of year",
    "persistence": "the last value, repeated",
    "linear": "a linear model with no penalty",
    "logistic": "logistic regression",
    "stepwise": "a linear model on predictors chosen one at a time",
    "ridge": "a linear model with a penalty on its squared weights",
    "lasso": "a linear model whose penalty sets some weights to 0",
    "mlp": "an average of neural networks with one hidden layer",
    "ensemble": "an average of networks trained from different random starts",
    "bnn": "Bayesian neural networks, whose weight decay is set by the evidence",
    "gp": "a Gaussian process",
    "bagging": "an average of models, each fitted to a bootstrap sample",
    "boosting": "weak models fitted in turn, each to what the earlier ones got wrong",
    "stacking": "a second model that combines the members' predictions",
    "committee": "a mixture of different kinds of model",
    "hybrid": "a linear model, with Bayesian networks fitted to its residuals",
    "average": "the mean of several models' predictions",
}


def terms(experiment: str, columns: Iterable[str], row_names: Iterable[str]) -> dict[str, str]:
    """The meanings of the scores in these columns, and of the models that these rows name."""
    error = NORMALISED_ERROR if experiment in NORMALISED else ERROR
    return _found({"error": error} | SCORES, columns) | _found(MODELS, row_names)


def _found(meanings: dict[str, str], names: Iterable[str]) -> dict[str, str]:
    words = {word for name in names for word in re.split(r"[-_ ]", name)}
    return {word: meaning for word, meaning in meanings.items() if word in words}
