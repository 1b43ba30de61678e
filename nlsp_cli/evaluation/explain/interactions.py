"""Which two predictors a model uses together, in a way that a curve in each cannot copy."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
from scipy.special import softmax

from nlsp_cli.core import Array
from nlsp_cli.core.least_squares import Spectrum, least_squares, with_intercept
from nlsp_cli.core.scaling import Scaler
from nlsp_cli.core.splits import some_rows
from nlsp_cli.evaluation.accuracy import expected, squared_losses
from nlsp_cli.evaluation.explain.permutation import Permutation

PAIRED = 5  # leading predictors, among which pairs are tried
CURVED, STRAIGHT = 8, 40  # inputs that the copy gives a curve, and that it gives at least a line
MOST_ROWS = 1_500
MOST_BENDS, MOST_JOINT_BENDS, MOST_JOINT_COLUMNS = 10, 2, 6
ROWS_PER_TERM = 5
LEAST_PROBABILITY = 1e-4


def interaction_rises(
    fold: Permutation, columns: Mapping[str, Array]
) -> dict[tuple[str, str], Array]:
    """For each pair, how much more each of its rows loses without their interaction. -> (N,) each.

    The model's predictions on training rows are copied by a sum of curves, one in each input, and
    again with a surface in the pair added. So the model is asked about real rows only, and
    correlated predictors do not pass for an interaction. Classes are copied in log probability.

    columns: each predictor's inputs, the most important predictor first.
    """
    training = fold.background[some_rows(len(fold.background), MOST_ROWS, fold.rng)]
    count, learnt = len(training), expected(fold.model, training)
    if fold.rows.classes:
        learnt = np.log(np.maximum(learnt, LEAST_PROBABILITY))
    inputs = Scaler.of(training).apply(np.vstack([training, fold.rows.inputs]))
    terms = max(count // ROWS_PER_TERM, 2)
    used = np.concatenate(list(columns.values()))[: min(STRAIGHT, terms)]
    bends = int(np.clip((terms - len(used)) // len(used[:CURVED]), 0, MOST_BENDS))
    curved, straight = inputs[:, used[:CURVED]], inputs[:, used[CURVED:]]
    curves = np.column_stack([_bent_lines(curved, count, bends), curved**2, straight])
    curves = with_intercept(curves)
    spectrum = Spectrum.of(curves[:count])

    def by_curves(values: Array) -> Array:
        """The sum of curves nearest to values in the training rows, at all the rows."""
        return curves @ ((spectrum.right / spectrum.values) @ spectrum.project(values[:count]))

    def losses(copy: Array) -> Array:
        outputs = softmax(copy[count:], axis=1) if fold.rows.classes else copy[count:]
        return squared_losses(fold.rows.encoded - outputs)

    additive, rises = by_curves(learnt), {}
    joint_bends = min(bends // 2, MOST_JOINT_BENDS)
    for pair in combinations(list(columns)[:PAIRED], 2):
        first, second = (
            _bent_lines(inputs[:, columns[name][:MOST_JOINT_COLUMNS]], count, joint_bends)
            for name in pair
        )
        surface = (first[:, :, None] * second[:, None]).reshape(len(inputs), -1)
        surface -= by_curves(surface)
        # What the curves already span is left as rounding error, which must not be fitted.
        surface = surface[:, surface[:count].std(axis=0) > np.sqrt(np.finfo(float).eps)]
        joint = surface @ least_squares(surface[:count], learnt - additive[:count])
        rises[pair] = losses(additive) - losses(additive + joint)
    return rises


def _bent_lines(inputs: Array, count: int, bends: int) -> Array:
    """Each input, and hinges max(x - knot, 0) at quantiles of its first `count` rows. -> (N, B)."""
    terms = [inputs]
    for column in inputs.T:
        known = column[:count]
        knots = np.unique(np.quantile(known, np.arange(1, bends + 1) / (bends + 1), method="lower"))
        knots = knots[(knots > known.min()) & (knots < known.max())]
        terms.append(np.maximum(column[:, None] - knots, 0))
    return np.column_stack(terms)
