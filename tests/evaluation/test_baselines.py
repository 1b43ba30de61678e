from dataclasses import replace

import numpy as np
import pytest

from nlsp_cli.datasets.sample import Sample
from nlsp_cli.evaluation.baselines import fit_baseline, time_terms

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


def test_hours_with_a_late_step_get_three_cycles_and_the_new_level(rng, autoregressive):
    hours = np.arange(7 * 8_766)
    cycles = sum(2 * np.sin(2 * np.pi * hours / period) for period in (24, 168, 8_765.82))
    truth = cycles + 6 * (hours > 0.7 * len(hours))
    times = np.datetime64("2001-01-01T00") + hours
    targets = truth + autoregressive(len(hours), 0.8)
    sample, later = Sample(targets[:, None], targets, times=times), hours > 0.8 * len(hours)
    baseline = fit_baseline(sample[~later])
    assert baseline.phrase == "climatology with its changing level"
    assert np.std(baseline.outputs(sample[later])[:, 0] - truth[later]) < 0.5
    assert baseline.outputs(sample[later]).mean() == pytest.approx(truth[later].mean(), abs=1.5)


def test_a_class_that_is_absent_for_a_season_or_from_training_stays_possible():
    sample = dated((SEASON > 0.8).astype(int), classes=3)
    chances = fit_baseline(sample).outputs(sample)
    assert 0 < chances.min() < chances.max() < 1
    assert chances.sum(axis=1) == pytest.approx(1)


def test_a_trend_and_its_intervals_stop_at_the_bounds(rng):
    sample = dated(np.minimum(DAYS / 17 + rng.normal(size=len(DAYS)), 100))
    baseline = fit_baseline(replace(sample, bounds=(-np.inf, 100))[:1_600])
    assert baseline.outputs(sample).max() == 100
    assert baseline.distribution(sample).interval(0.95)[1].max() <= 100


def test_time_terms_span_a_line_and_the_cycles_whatever_the_target():
    terms = np.column_stack([np.ones(len(DAYS)), time_terms(dated(0 * SEASON))])
    signal = DAYS / 300 + SEASON**2 + (DAYS % 7 == 2)
    assert terms @ np.linalg.lstsq(terms, signal)[0] == pytest.approx(signal, abs=1e-6)
    assert np.linalg.matrix_rank(terms) == terms.shape[1]


@pytest.mark.parametrize(
    ("rows", "ordered", "count"), [(99, False, 0), (9, True, 0), (99, True, 3)]
)
def test_undated_rows_have_time_terms_only_if_they_are_ordered(rows, ordered, count):
    sample = Sample(np.zeros((rows, 1)), np.zeros(rows), ordered=ordered)
    assert time_terms(sample).shape == (rows, count)


def test_a_short_campaigns_trend_is_not_carried_on_for_years(rng):
    sample = dated(DAYS + rng.normal(size=len(DAYS)))
    assert fit_baseline(sample[:30]).outputs(sample).max() < 70
