"""Linear prediction of a series, against the number of lags."""

import numpy as np
from pydantic import Field

from nlsp_cli.config.fields import Alpha, Grid, Lag
from nlsp_cli.core import Array
from nlsp_cli.core.lags import aic_order, lag_factors, most_lags, past_values, usable
from nlsp_cli.core.least_squares import weight_decay
from nlsp_cli.datasets.lagged import lost_to_gaps, most_testable_lags, split_rows
from nlsp_cli.datasets.options import SeriesParams
from nlsp_cli.datasets.record import Series, load_series
from nlsp_cli.models.linear import LinearModel
from nlsp_cli.models.storage import SavedModel
from nlsp_cli.outputs import lagged
from nlsp_cli.outputs.plots import Line, Plot, Rule
from nlsp_cli.outputs.result import Result
from nlsp_cli.phrases import counted, grid_edge, rounded

QUESTION = "How many past values should a linear model use to predict the next one?"
MOST_USUAL_LAGS = 100


class Params(SeriesParams):
    lags: Grid[Lag] | None = Field(
        description="Numbers of lags; by default from 1 to as many as fit, at most 100."
    )
    alpha: Alpha = Field(description="Weight decay, on every weight and in the series' own units.")


def run(params: Params) -> Result:
    series = load_series(params, sheet_split=True)
    values, training = series.values, series.values[: series.train_end]
    orders = params.lags or _usual_orders(series)
    tested = split_rows(series, orders[-1], fewest=2)[1]
    test_past = past_values(values, tested, orders[-1])

    weights, train_errors = {}, {}
    for order, factor, rows in lag_factors(training, orders):
        weights[order] = weight_decay(factor[:, :-1], factor[:, -1], params.alpha)
        train_errors[order] = (
            np.sum((factor @ np.append(weights[order], -1)) ** 2) / rows / series.variance
        )

    def losses(order: int) -> Array:
        return (_predict(weights[order], test_past) - values[tested]) ** 2 / series.variance

    train, test = np.array([(train_errors[order], losses(order).mean()) for order in orders]).T
    best = int(np.argmax(test <= test.min() + 1e-20))  # the fewest lags, among exact fits
    lags = orders[best]
    near = np.array(orders)[test <= test[best] + losses(lags).std() / np.sqrt(len(tested))]
    # AIC breaks down as the weights near the rows, so it chooses among the shorter models.
    trusted = max(orders[0], most_lags(training, 2, rows_for_each_lag=5))
    honest = aic_order(training, [order for order in orders if order <= trusted])
    persistence = np.mean((test_past[:, 0] - values[tested]) ** 2) / series.variance

    answers = [
        f"Recommended: {counted(lags, 'lag')}, with a normalised test error of "
        f"{rounded(test[best])}. Repeating the last value scores {rounded(persistence)}."
    ]
    if len(orders) > 1:
        rivals = (
            f" {len(near)} models, of {near[0]} to {near[-1]} lags, lie within one standard error."
        )
        answers += [
            "That choice looks at the test period, so its error is optimistic."
            + rivals * (len(near) > 1),
            f"AIC on the training period alone picks {honest}, which scores "
            f"{rounded(test[orders.index(honest)])}.",
            *grid_edge(best, orders, "--lags") * (lags > 1),
        ]
    if train[-1] < train[best] and orders[-1] not in near:
        answers.append(
            f"With {orders[-1]} lags the training error falls to {rounded(train[-1])} while "
            f"the test error rises to {rounded(test[-1])}: the model overfits."
        )

    places = usable(values[: series.test_end], lags)
    predicted = _predict(weights[lags], past_values(values, places, lags))
    curves = [
        Line(orders, train, f"Training, {series.period(0, series.train_end)}", 0),
        Line(orders, test, f"Test, {series.period(series.train_end, series.test_end)}", 1),
    ]
    rules = [
        Rule(f"Recommended: {lags}", x=lags),
        Rule(f"AIC on training: {honest}", x=honest, colour=2, dash="dotted"),
    ]
    saved = LinearModel(weights[honest][:1], weights[honest][1:, None])
    return Result(
        tables={
            "errors": {"lags": orders, "train_error": train, "test_error": test},
            "predictions": lagged.prediction_table(series, places, predicted),
            "weights": {
                "term": ["intercept", *(f"lag_{n + 1}" for n in range(lags))],
                "value": weights[lags],
            },
        },
        findings={
            "recommended_lags": lags,
            "test_error": test[best],
            "training_choice_lags": honest,
            "training_choice_test_error": test[orders.index(honest)],
            "persistence_error": persistence,
            "rows_lost_to_gaps": lost_to_gaps(series, lags),
        },
        answers=answers,
        warnings=lagged.gap_warning(series, orders[-1]),
        figures={
            "errors": Plot(
                "Error against the number of lags",
                "Lags d",
                "Mean square error / variance",
                [*curves, *rules],
            ),
            "predictions": lagged.series_figure(
                f"A linear model with {counted(lags, 'lag')}", series, places, predicted
            ),
        },
        highlight=best,
        source=series.source,
        model=SavedModel(series.schema, saved, honest, series.calendar.step_name),
    )


def _usual_orders(series: Series) -> list[int]:
    training = series.values[: series.train_end]
    fitting = most_lags(
        training, int(np.isfinite(training).sum()) // 2, rows_for_each_lag=1.2
    )
    most = min(MOST_USUAL_LAGS, fitting, most_testable_lags(series, share=0.8))
    return list(range(1, max(most, 1) + 1))


def _predict(weights: Array, past: Array) -> Array:
    return weights[0] + past[:, : len(weights) - 1] @ weights[1:]
