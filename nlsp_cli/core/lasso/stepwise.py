"""Stepwise regression: the method that the notes' section 8.9 sets out to replace."""

import numpy as np
from scipy.special import fdtrc

from nlsp_cli.core import Array
from nlsp_cli.core.lasso.active_set import ActiveSet, gram_rows

LEAST_NEW_SHARE = 1e-9  # of a column's sum of squares; less is rounding, in a collinear column


def stepwise(inputs: Array, targets: Array, enter: float = 0.05, leave: float = 0.10) -> Array:
    """The columns kept by adding and removing one at a time on partial F tests.

    A column enters at p < `enter` and leaves at p > `leave`. At most N/2 enter, so that the
    tests keep degrees of freedom. Centred (N, D), (N,) -> sorted column numbers.
    """
    rows, columns = inputs.shape
    capacity = min(columns, (rows - 1) // 2)
    active = ActiveSet(gram_rows(inputs), columns, capacity)
    cross, total = targets @ inputs, targets @ targets
    squares = np.einsum("nd,nd->d", inputs, inputs)
    unexplained = squares.copy()  # of each column, after regression on the active ones

    def explained_by(place: int) -> Array:
        return (active.inverse[place] @ active.rows) ** 2 / active.inverse[place, place]

    for _ in range(4 * capacity):
        weights = active.inverse @ cross[active.members]
        rss = max(total - weights @ cross[active.members], 1e-14 * total, 1e-300)
        freedom = rows - active.size - 1
        if active.size:
            losses = weights**2 / active.inverse.diagonal()
            weakest = int(losses.argmin())
            if fdtrc(1, freedom, losses[weakest] / rss * freedom) > leave:
                unexplained += explained_by(weakest)
                active.drop(weakest)
                continue
        candidates = unexplained > LEAST_NEW_SHARE * squares
        gains = (
            candidates * (cross - weights @ active.rows) ** 2 / np.where(candidates, unexplained, 1)
        )
        best = int(gains.argmax())
        statistic = gains[best] / max(rss - gains[best], 1e-14 * rss) * (freedom - 1)
        if fdtrc(1, freedom - 1, statistic) >= enter or not active.add(best):
            break
        unexplained -= explained_by(active.size - 1)
    return np.sort(active.members)
