import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats
from sklearn.linear_model import BayesianRidge

from nlsp_cli.core.evidence import inverse_roots, reestimate
from nlsp_cli.core.network import Architecture, as_columns
from nlsp_cli.core.training import Stop, train


def differences(function, point, step=1e-6):
    return np.array(
        [
            (function(point + h) - function(point - h)) / (2 * step)
            for h in step * np.eye(len(point))
        ]
    )


@pytest.mark.parametrize("outputs", [1, 3])
def test_every_derivative_matches_finite_differences(outputs, rng):
    network, inputs = Architecture(3, 4, outputs), rng.normal(size=(9, 3))
    weights, columns = rng.normal(size=(1, network.size)), as_columns(inputs, float)
    activity = network.forward(weights, columns)[0]
    errors, scale = rng.normal(size=(1, outputs, 9)), rng.uniform(size=(1, 1, 9))
    jacobian = differences(lambda w: network.forward(w[None], columns)[1][0], weights[0])

    assert_allclose(
        network.gradient(weights, columns, activity, errors)[0],
        np.tensordot(jacobian, errors[0]),
        atol=1e-7,
    )
    scaled = (jacobian * scale).reshape(network.size, -1)
    assert_allclose(
        network.curvature(weights, columns, activity, scale)[0], scaled @ scaled.T, atol=1e-7
    )
    slopes = differences(
        lambda shift: network.forward(weights, as_columns(inputs + shift, float))[1][0].mean(
            axis=1
        ),
        np.zeros(3),
    )
    assert_allclose(network.mean_slopes(weights, columns)[0], slopes.T, atol=1e-7)
    if outputs == 1:
        assert_allclose(network.jacobian(weights, columns, activity)[0], jacobian[:, 0], atol=1e-7)


def test_evidence_of_a_linear_model_reaches_the_closed_form(rng):
    design = rng.normal(size=(40, 6))
    targets = design @ rng.normal(size=6) + 0.5 * rng.normal(size=40)
    gram, penalties = design.T @ design, np.ones((1, 6))
    for _ in range(100):
        weights = np.linalg.solve(gram + np.diag(penalties[0]), design.T @ targets)
        rss = np.sum((design @ weights - targets) ** 2, keepdims=True)
        found = reestimate(
            inverse_roots(gram[None], penalties),
            weights[None],
            penalties,
            np.zeros(6, int),
            rss,
            np.array([40]),
        )
        penalties = found.penalty.repeat(6, axis=1)

    flat = dict.fromkeys(["alpha_1", "alpha_2", "lambda_1", "lambda_2"], 0)
    peer = BayesianRidge(fit_intercept=False, tol=1e-12, **flat).fit(design, targets)
    assert_allclose([found.alpha[0, 0], found.beta[0]], [peer.lambda_, peer.alpha_], rtol=1e-8)
    marginal = stats.multivariate_normal(
        cov=np.eye(40) / peer.alpha_ + design @ design.T / peer.lambda_
    )
    assert_allclose(found.log_evidence[0], marginal.logpdf(targets))


@pytest.fixture
def problem(rng):
    def make(rows, members=3):
        network, inputs = Architecture(2, 3), rng.normal(size=(rows, 2))
        targets = np.sin(inputs[:, 0]) + inputs[:, 1] / 2 + 0.2 * rng.normal(size=rows)
        return (
            network,
            network.random_weights(members, rng),
            as_columns(inputs, float),
            targets[None],
        )

    return make


@pytest.mark.parametrize("rows", [50, 3_000], ids=["full curvature", "sampled curvature"])
def test_training_ends_at_a_minimum_that_scipy_cannot_improve(problem, rows):
    network, start, columns, targets = problem(rows, 1)
    trained = train(
        network, start, columns, targets, penalty=0.5, tolerance=1e-11, iterations=1_000
    )

    def residuals(w):
        return np.r_[(network.forward(w[None], columns)[1] - targets).ravel(), 0.5**0.5 * w]

    polished = optimize.least_squares(residuals, trained.weights[0])
    assert_allclose(np.sum(residuals(trained.weights[0]) ** 2), 2 * polished.cost, rtol=1e-6)


def test_a_row_of_weight_two_is_that_row_twice(problem, rng):
    network, start, columns, targets = problem(30)
    counts = rng.integers(3, size=30)
    weighted = train(
        network, start, columns, targets, penalty=0.1, row_weights=np.tile(counts, (3, 1))
    )
    repeated = train(
        network, start, columns.repeat(counts, axis=1), targets.repeat(counts, axis=1), penalty=0.1
    )
    assert_allclose(weighted.weights, repeated.weights, atol=1e-8)


def test_one_members_trouble_stays_its_own(problem):
    network, start, columns, targets = problem(40)
    healthy = train(
        network, start, columns, targets, evidence_groups=np.zeros(network.size, int), penalty=0.1
    )
    start[1] = np.nan
    mixed = train(
        network, start, columns, targets, evidence_groups=np.zeros(network.size, int), penalty=0.1
    )
    assert mixed.stop[1] == Stop.NUMERICAL_TROUBLE
    assert np.isfinite(mixed.weights).all()
    assert_array_equal(mixed.weights[[0, 2]], healthy.weights[[0, 2]])


def test_more_weights_than_rows_train_without_a_penalty(rng):
    network, x = Architecture(1, 10), np.linspace(-1.7, 1.7, 20)
    trained = train(
        network, network.random_weights(5, rng), as_columns(x[:, None]), np.sin(3 * x)[None]
    )
    assert np.nanmin(trained.training_error, axis=1).max() < 1e-4


def test_early_stopping_returns_weights_from_before_the_overfit(rng):
    network, columns, targets = (
        Architecture(5, 10),
        as_columns(rng.normal(size=(80, 5))),
        rng.normal(size=(1, 80)),
    )
    held = np.tile(np.arange(80) < 30, (6, 1))
    trained = train(
        network,
        network.random_weights(6, rng),
        columns,
        targets,
        row_weights=~held,
        validation=held,
    )
    error = ((network.forward(trained.weights, columns)[1][:, 0] - targets)[:, :30] ** 2).mean(
        axis=1
    )
    assert (trained.stop == Stop.VALIDATION_ERROR_ROSE).all()
    assert_allclose(error, trained.validation_error[range(6), trained.iterations], rtol=1e-4)
    assert (error < np.nanmax(trained.validation_error, axis=1)).all()
