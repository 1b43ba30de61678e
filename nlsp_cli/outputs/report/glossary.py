"""What the words in a report's tables mean, for a reader who has not seen the manual."""

import re
from collections.abc import Iterable

from nlsp_cli.outputs.report.tables import Excerpt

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

BRIER_SKILL = "1 − Brier score / the baseline's, so 0 is no better than the classes' frequencies"
# These are whole names, and may stand in any of a run's tables.
COLUMNS = {
    "rmse": "the root of the mean square error, in the target's unit",
    "bias": "the mean of predicted minus observed",
    "correlation": "Pearson's r",
    "kge": "the Kling-Gupta efficiency, which is 1 if correlation, spread and mean are all right",
    "log_loss": "the mean of −ln of the probability that the observed class was given",
    "auc": "the chance that a row of a class gets a higher probability of it than another row",
    "fold": "a part of the rows. Each row is tested by a fit that left its fold out",
    "beats_baseline": "yes; no, if useful skill is ruled out; or else not shown",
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


def terms(experiment: str, main: Excerpt | None, others: list[Excerpt]) -> dict[str, str]:
    """The meanings of the main table's scores and models, and of any table's special columns."""
    columns, rows = (main.columns, main.rows) if main else ([], [])
    scores = {"error": NORMALISED_ERROR if experiment in NORMALISED else ERROR} | SCORES
    if "log_loss" in columns:
        scores["skill"] = BRIER_SKILL
    names = set(columns).union(*(table.columns for table in others))
    special = {name: meaning for name, meaning in COLUMNS.items() if name in names}
    return _found(scores, columns) | special | _found(MODELS, (row.cells[0] for row in rows))


def _found(meanings: dict[str, str], names: Iterable[str]) -> dict[str, str]:
    words = {word for name in names for word in re.split(r"[-_ ]", name)}
    return {word: meaning for word, meaning in meanings.items() if word in words}
