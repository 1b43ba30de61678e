"""The inverse of a Cholesky factor, which the networks and the Gaussian processes spend time on."""

import numpy as np
from scipy.linalg import get_blas_funcs

from nlsp_cli.core import Array

WHOLE = 128  # tuned for speed: a smaller triangle is not worth halving


def inverted(lower: Array) -> Array:
    """L⁻¹ from the lower triangle of a matrix. (N, N) -> (N, N).

    By halves, (A 0; B C)⁻¹ = (A⁻¹ 0; -C⁻¹BA⁻¹ C⁻¹). LAPACK's trtri takes up to 3 times as long.
    """
    half = len(lower) // 2
    solve, times = get_blas_funcs(("trsm", "trmm"), (lower,))
    inverse = np.eye(len(lower), dtype=lower.dtype, order="F")
    if len(lower) <= WHOLE:
        return np.asarray(solve(1.0, lower, inverse, lower=True, overwrite_b=True))
    first = inverse[:half, :half] = inverted(lower[:half, :half])
    second = inverse[half:, half:] = inverted(lower[half:, half:])
    between = times(1.0, first, lower[half:, :half], side=1, lower=True)
    inverse[half:, :half] = times(-1.0, second, between, lower=True, overwrite_b=True)
    return inverse
