"""How far a ridge or lasso fit could be off, without fitting it again."""

import numpy as np

from nlsp_cli.core.splits import contiguous_folds
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.models.linear import LinearMembers
from nlsp_cli.models.penalised import PathFit

PIECES = 20
MOST_COEFFICIENTS = 500  # past this, solving for them all would cost more than the fit did


def jackknife_lines(fit: PathFit, sample: Sample, ridge_penalty: float) -> LinearMembers | None:
    """Lines that scatter about the fit as fits to new samples would.

    Each of F pieces of the rows pulls on the weights by g = Xᵀr, and gives the line
    w + √F (XᵀX + αI)⁻¹ (g - mean g). Only the inputs that the fit keeps take part.
    """
    weights = fit.weights[fit.curve.best]
    kept, count = np.flatnonzero(weights), min(PIECES, sample.unit_count)
    if not 0 < len(kept) <= MOST_COEFFICIENTS:
        return None
    residuals = sample.targets - fit.model.outputs(sample.inputs)[:, 0]
    piece = contiguous_folds(sample.unit_count, count)[sample.units]
    scale, gram, pulls = fit.scaler.scale[kept], ridge_penalty * np.eye(len(kept)), []
    for number in range(count):
        rows = np.flatnonzero(piece == number)
        inputs = (sample.inputs[rows][:, kept] - fit.scaler.mean[kept]) / scale
        gram += inputs.T @ inputs
        pulls.append(residuals[rows] @ inputs)
    changes = (
        np.sqrt(count) * (pulls - np.mean(pulls, axis=0)) @ np.linalg.pinv(gram, hermitian=True)
    )
    coefficients = np.tile(fit.model.coefficients, (count, 1, 1))
    coefficients[:, kept, 0] += changes / scale
    intercepts = fit.level - fit.scaler.mean @ coefficients
    return LinearMembers(intercepts, coefficients)
