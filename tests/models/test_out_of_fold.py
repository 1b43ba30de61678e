import numpy as np
from numpy.testing import assert_allclose

from nlsp_cli.datasets.sample import Sample
from nlsp_cli.models.linear import LeastSquares
from nlsp_cli.models.out_of_fold import Trial, out_of_fold

# With a constant input, least squares predicts the mean of its training rows.
STEPS = Sample(np.ones((6, 1)), np.array([0.0, 0, 3, 3, 9, 9]))
FOLDS = np.array([0, 0, 1, 1, 2, 2])


def predicted(**options):
    (found,) = out_of_fold([Trial(LeastSquares(), STEPS, FOLDS, (0,), **options)], keep_fits=True)
    return found.outputs[::2, 0], len(found.fits)


def test_each_fold_is_predicted_from_the_others():
    assert_allclose(predicted()[0], [6, 4.5, 1.5])


def test_a_forward_trial_sees_only_the_earlier_folds():
    assert_allclose(predicted(forward=True)[0], [np.nan, 0, 1.5])


def test_only_the_scored_folds_are_fitted():
    values, fits = predicted(scored=[1])
    assert_allclose(values, [np.nan, 4.5, np.nan])
    assert fits == 1
