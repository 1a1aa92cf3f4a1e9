import numpy as np
import pytest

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
