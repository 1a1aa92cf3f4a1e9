import numpy as np
import pytest
from scipy import stats

from classifiers.calibration import PlattScaling, even_weights


def population(prevalence, seed):
    rng = np.random.default_rng(seed)
    y = (rng.random(40_000) < prevalence).astype(int)
    return rng.normal(2.0 * y), y


@pytest.fixture(scope="module")
def calibration():
    return PlattScaling.fit(*population(0.7, seed=0))


@pytest.mark.parametrize("prevalence", [0.03, 0.3])
def test_probabilities_hold_at_the_stated_prevalence(calibration, prevalence):
    score, y = population(prevalence, seed=1)
    probability = calibration.probability(score, prevalence)
    high = probability > 0.3
    assert probability.mean() == pytest.approx(prevalence, rel=0.06)
    assert probability[high].mean() == pytest.approx(y[high].mean(), abs=0.04)


def test_thresholds_give_the_rates_that_they_promise(calibration):
    assert calibration.rates(calibration.threshold_for(None)) == pytest.approx(
        (0.84, 0.84), abs=0.015
    )
    assert calibration.threshold_for(0.95) == pytest.approx(1.645, abs=0.06)


def test_no_site_predicts_the_label_once_weighted():
    y, sites = np.array([0, 1, 1, 1, 0, 0, 1]), np.array(list("aaaabbb"))
    weights = even_weights(y, sites)
    for site in "ab":
        assert np.average(y[sites == site], weights=weights[sites == site]) == pytest.approx(0.5)


def balanced_accuracy(threshold, shift):
    return (stats.norm.cdf(threshold - shift) + stats.norm.sf(threshold - shift - 2)) / 2


@pytest.mark.parametrize(
    ("shift", "eyes", "gain"), [(0, 20, -0.005), (0.3, 50, -0.005), (1.5, 20, 0.1)]
)
def test_a_sites_threshold_helps_where_the_default_is_off_and_else_does_no_harm(
    calibration, shift, eyes, gain
):
    rng, y = np.random.default_rng(0), np.arange(eyes) % 2
    draws = (rng.normal(2 * y + shift) for _ in range(200))
    thresholds = np.array([calibration.adapted_threshold(s, y, np.arange(eyes)) for s in draws])
    default = balanced_accuracy(calibration.threshold, shift)
    assert balanced_accuracy(thresholds, shift).mean() > default + gain


def test_repeated_photographs_of_a_few_patients_are_little_evidence(calibration):
    score, y = np.repeat([-0.5, 1.5, 1.6, 3.6], 25), np.repeat([0, 0, 1, 1], 25)
    assert calibration.adapted_threshold(score, y, np.arange(100)) > calibration.threshold + 0.3
    assert calibration.adapted_threshold(score, y, np.arange(100) // 25) == calibration.threshold


def test_with_many_eyes_the_sites_own_probabilities_win(calibration):
    score, y = (values[:4000] for values in population(0.3, seed=2))
    adapted = calibration.adapted(score / 2 + 1, y, np.arange(4000))
    assert (adapted.slope, adapted.intercept) == pytest.approx((4, -6), abs=0.4)
    assert adapted.threshold_for(sensitivity=0.5) == pytest.approx(2, abs=0.05)
