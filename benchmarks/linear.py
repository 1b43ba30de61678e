"""Ridge, the lasso, reading a large file, and the fits of checkpoint 4.3."""

import numpy as np

from benchmarks.harness import NLSP, Race, Score, best_of, command, cores, rscript, scratch
from nlsp_cli.core import Array

ALPHAS = np.geomspace(1e-2, 1e5, 100)
DECAYS, REPETITIONS = 200, 100_000


def sparse_problem(rows: int, columns: int) -> tuple[Array, Array, Array, Array]:
    """Ten real effects among inputs that correlate by 0.2, with 2,000 test rows."""
    rng = np.random.default_rng(rows)
    inputs = rng.standard_normal((rows + 2_000, columns)) + 0.5 * rng.standard_normal(
        (rows + 2_000, 1)
    )
    targets = inputs[:, :10] @ rng.standard_normal(10) + 2 * rng.standard_normal(len(inputs))
    return inputs[:rows], targets[:rows], inputs[rows:], targets[rows:]


def folds(rows: int) -> Array:
    return np.arange(rows) * 10 // rows


def our_path(method: str, rows: int, columns: int) -> Score:
    from threadpoolctl import threadpool_limits

    from nlsp_cli.models.base import Sample, error
    from nlsp_cli.models.penalised import fit_lasso, fit_ridge

    inputs, targets, *test = sparse_problem(rows, columns)
    # Marked as ordered, the lasso's rows get the same contiguous folds as the peers'.
    sample, rng = Sample(inputs, targets, ordered=method == "lasso"), np.random.default_rng(0)
    with threadpool_limits(1):
        seconds, fit = best_of(
            3,
            lambda: fit_lasso(sample, rng) if method == "lasso" else fit_ridge(sample, rng, ALPHAS),
        )
    return seconds, error(fit.model, Sample(*test))


def sklearn_path(method: str, rows: int, columns: int) -> Score:
    import warnings

    from sklearn.linear_model import LassoCV, RidgeCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    warnings.simplefilter("ignore")
    inputs, targets, test_inputs, test_targets = sparse_problem(rows, columns)
    lasso = LassoCV(cv=10, eps=1e-4 if rows > columns else 1e-2, n_jobs=cores())
    model = make_pipeline(StandardScaler(), lasso if method == "lasso" else RidgeCV(ALPHAS))
    seconds, _ = best_of(3, lambda: model.fit(inputs, targets))
    return seconds, np.mean((model.predict(test_inputs) - test_targets) ** 2)


def glmnet(method: str, rows: int, columns: int) -> Score:
    inputs, targets, test_inputs, test_targets = sparse_problem(rows, columns)
    np.column_stack([inputs, targets, folds(rows) + 1]).tofile(scratch("lasso.bin"))
    seconds, intercept, *weights = rscript("glmnet.R", scratch("lasso.bin"), rows, columns + 2)
    return seconds, np.mean((intercept + test_inputs @ weights - test_targets) ** 2)


def wide_file() -> str:
    """150 rows of 3,000 predictors, and the target `y`."""
    path = scratch("wide.csv")
    if not path.exists():
        header = ",".join(f"x{number}" for number in range(3_000)) + ",y"
        table = np.column_stack(sparse_problem(150, 3_000)[:2])
        np.savetxt(path, table, "%.6f", ",", header=header, comments="")
    return str(path)


def our_wide_command() -> Score:
    flags = "--target", "y", "--test-fraction", 0, "--no-figures"
    return command(NLSP, "lasso", "--data", wide_file(), *flags, repeats=3), None


def glmnet_script() -> Score:
    path = wide_file()
    return best_of(3, lambda: rscript("glmnet_file.R", path, scratch("kept.csv")))[0], None


def million_rows() -> str:
    """Ten columns, the last of them the target `y`."""
    path = scratch("million.csv")
    if not path.exists():
        rng = np.random.default_rng(0)
        with path.open("w") as file:
            file.write(",".join("abcdefghiy") + "\n")
            for _ in range(20):
                x = rng.standard_normal((50_000, 9))
                y = x[:, 0] + np.sin(2 * x[:, 1]) + x[:, 2] * x[:, 3] + rng.standard_normal(len(x))
                np.savetxt(file, np.column_stack([x, y]), "%.6f", ",")
    return str(path)


def our_reader() -> Score:
    from nlsp_cli.reading.reader import read_table

    path = million_rows()
    return best_of(2, lambda: len(read_table(path)))[0], None


def pandas_reader() -> Score:
    import pandas as pd

    path = million_rows()
    return best_of(2, lambda: len(pd.read_csv(path)))[0], None


def on_a_million(*words: str) -> Score:
    return command(NLSP, *words, "--data", million_rows(), "--target", "y"), None


def our_fit() -> Score:
    flags = f"--alpha-grid log:1e-3:1e3:{DECAYS} --repetitions {REPETITIONS} --test-size 10000"
    seconds = command(NLSP, "checkpoint", "4.3", *flags.split(), repeats=2)
    return seconds / (DECAYS * REPETITIONS), None


def mlxtend_fit() -> Score:
    from mlxtend.evaluate import bias_variance_decomp
    from sklearn.linear_model import Ridge

    rng, rounds = np.random.default_rng(0), 1_000
    inputs = np.column_stack([np.ones(10_005), rng.standard_normal((10_005, 2))])
    targets = inputs @ [1, 2, 0.5] + rng.standard_normal(10_005)
    sets = inputs[:5], targets[:5], inputs[5:], targets[5:]
    model = Ridge(0.5, fit_intercept=False)
    return best_of(2, lambda: bias_variance_decomp(model, *sets, "mse", rounds))[0] / rounds, None


LASSOS = {"nlsp": our_path, "scikit-learn": sklearn_path, "R cv.glmnet": glmnet}
RIDGES = {"nlsp": our_path, "scikit-learn": sklearn_path}
RACES = [
    Race("lasso, 10 folds, 10,000 × 100", LASSOS, ["lasso", 10_000, 100]),
    Race("lasso, 10 folds, 200 × 2,000", LASSOS, ["lasso", 200, 2_000]),
    Race("lasso, 10 folds, 150 × 3,000", LASSOS, ["lasso", 150, 3_000]),
    Race("lasso from a file of 150 × 3,000", {"nlsp": our_wide_command, "Rscript": glmnet_script}),
    Race("ridge, leave-one-out, 10,000 × 100", RIDGES, ["ridge", 10_000, 100]),
    Race("checkpoint 4.3, for each fit", {"nlsp": our_fit, "mlxtend": mlxtend_fit}),
    Race("reading a million rows of ten", {"nlsp": our_reader, "pandas.read_csv": pandas_reader}),
    Race("nlsp lasso on a million rows", {"nlsp": on_a_million}, ["lasso"]),
]
