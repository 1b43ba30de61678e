import numpy as np
import pytest

from nlsp_cli.datasets.sample import Sample
from nlsp_cli.evaluation.baselines import fit_baseline

DAYS = np.arange(2_000)
SEASON = np.sin(2 * np.pi * DAYS / 365.2425)


def dated(targets, classes=0):
    times = np.datetime64("2001-01-01") + np.arange(len(targets))
    return Sample(np.zeros((len(targets), 1)), targets, classes, ordered=True, times=times)


def test_undated_rows_get_the_mean_or_the_class_shares():
    inputs = np.zeros((4, 1))
    values, classes = Sample(inputs, [1.0, 2, 3, 6]), Sample(inputs, [0, 1, 1, 1], 2)
    assert (fit_baseline(values).name, fit_baseline(classes).name) == ("mean", "majority")
    assert fit_baseline(values).losses(values).tolist() == [4, 1, 0, 9]
    assert fit_baseline(classes).outputs(classes)[0].tolist() == [0.25, 0.75]


@pytest.mark.parametrize(
    ("signal", "phrase"),
    [
        (0 * SEASON, "the mean"),
        (3 * SEASON, "climatology"),
        (DAYS / 300, "the trend"),
        (3 * SEASON + DAYS / 300, "climatology with its trend"),
    ],
)
def test_dated_rows_get_the_terms_that_they_show(signal, phrase, autoregressive):
    sample = dated(signal + autoregressive(len(DAYS), 0.6))
    baseline = fit_baseline(sample[:1_600])
    assert baseline.phrase == phrase
    assert baseline.outputs(sample[1_600:])[:, 0] == pytest.approx(signal[1_600:], abs=0.5)


def test_persistent_noise_is_seldom_taken_for_a_season_or_a_trend(autoregressive):
    names = [fit_baseline(dated(autoregressive(800, 0.9))).name for _ in range(50)]
    assert names.count("mean") >= 43


def test_classes_have_a_climatology(rng):
    chance = 0.5 + 0.4 * SEASON
    sample = dated((rng.random(len(DAYS)) < chance).astype(int), classes=2)
    assert fit_baseline(sample).outputs(sample)[:, 1] == pytest.approx(chance, abs=0.06)


def test_the_spread_follows_the_season(rng):
    spread = 1.1 + SEASON
    sample = dated(5 * SEASON + spread * rng.normal(size=len(DAYS)))
    crps = fit_baseline(sample).distribution(sample).crps(sample.targets)
    for rows in (SEASON > 0.7, SEASON < -0.3):  # a normal's expected CRPS is σ/√π
        assert crps[rows].mean() == pytest.approx(spread[rows].mean() / np.sqrt(np.pi), rel=0.1)
