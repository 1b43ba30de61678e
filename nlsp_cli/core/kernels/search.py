"""Choosing a kernel by climbing the evidence, at a cost that hardly grows with the rows.

Each step takes the gradient on a few hundred rows, and moves by Adam's rule (Kingma and Ba).
A weak prior keeps the length scales near each other, where few rows could not fix them all.
"""

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.kernels.kernel import Kernel, log_evidence

# A step costs the cube of its rows. It takes a quarter of the table, within these bounds.
FEWEST_BATCH_ROWS, MOST_BATCH_ROWS = 160, 250
# A few rows from all over show the broad shape. The rest are neighbours, which show the fine
# detail that the whole table can resolve and a thin sample of it cannot.
SCATTERED_ROWS = 20
# The less of the table a batch holds, the noisier its gradient, and the more steps are taken.
FEWEST_STEPS, MOST_STEPS, ROWS_PER_EXTRA_STEP = 25, 60, 80
# In logarithms. The stride is held for half the steps, and then shrinks to nothing.
STRIDE = 0.3
GRADIENT_MEMORY, SIZE_MEMORY = 0.6, 0.9
NEGLIGIBLE_SLOPE = 0.1  # of the log evidence; a flatter direction takes shorter steps
# The prior's standard deviations: of a log length about their mean, and of all about the start.
LENGTH_SPREAD, START_SPREAD = 1.0, 5.0
SHARED_PARAMETERS = 4  # beside the noise: the common length, s, c and v


def starting_point(kind: type[Kernel], columns: int) -> Array:
    """Rows about one length apart, and the variance shared among curve, line and noise."""
    lengths = np.full(columns, np.log(kind.usual_length(columns)))
    signal, slope, noise = np.log([0.6, 0.5 / np.sqrt(columns), 0.4])
    return np.r_[lengths, signal, 1.0, slope, noise, noise]


def choose_kernel(
    kind: type[Kernel],
    inputs: Array,
    targets: Array,
    counts: Array,
    groups: Array | None,
    rng: np.random.Generator,
) -> Kernel:
    """Standardised inputs (N, D) and targets (N,); each row's count and group, (N,)."""
    columns = inputs.shape[1]
    start = starting_point(kind, columns)
    if groups is None:
        start[-1] = np.log(1e-9)  # no shared noise; with no gradient, it stays there
    point, (momentum, size) = start.copy(), np.zeros((2, len(start)))
    steps = min(FEWEST_STEPS + len(targets) // ROWS_PER_EXTRA_STEP, MOST_STEPS)
    for step in range(1, steps + 1):
        kernel = kind.at(point)
        rows = _batch(inputs, kernel, rng)
        own_groups = None if groups is None else groups[rows]
        gradient = log_evidence(kernel, inputs[rows], targets[rows], counts[rows], own_groups)[1]
        prior = (start - point) / START_SPREAD**2
        prior[:columns] += (point[:columns].mean() - point[:columns]) / LENGTH_SPREAD**2
        gradient += prior * len(rows) / len(targets)

        momentum += (1 - GRADIENT_MEMORY) * (gradient - momentum)
        size += (1 - SIZE_MEMORY) * (gradient**2 - size)
        direction = momentum / (1 - GRADIENT_MEMORY**step)
        direction /= np.sqrt(size / (1 - SIZE_MEMORY**step)) + NEGLIGIBLE_SLOPE
        point += STRIDE * min(1, 2 * (steps + 1 - step) / steps) * direction
    return kind.at(point)


def optimism(kernel: Kernel, rows: int) -> float:
    """How much larger errors on new rows are, as a ratio of SDs, than on the rows that chose it.

    This is Akaike's √(1 + 2p/N). Of the p parameters, the length scales count as far as the rows
    have pulled them apart against the prior, which is MacKay's γ = α‖w‖².
    """
    determined = len(kernel.lengths) * min(np.log(kernel.lengths).var() / LENGTH_SPREAD**2, 1)
    return float(np.sqrt(1 + 2 * (determined + SHARED_PARAMETERS) / rows))


def _batch(inputs: Array, kernel: Kernel, rng: np.random.Generator) -> Array:
    """Some rows at random, and the nearest neighbours of one of them."""
    size = int(np.clip(len(inputs) // 4, FEWEST_BATCH_ROWS, MOST_BATCH_ROWS))
    if len(inputs) <= size:
        return np.arange(len(inputs))
    scattered = rng.choice(len(inputs), SCATTERED_ROWS, replace=False)
    distance = kernel.distances(inputs[scattered[:1]], inputs)[0]
    distance[scattered] = -1
    return np.argpartition(distance, size)[:size]
