import numpy as np
import pytest
from scipy import stats

from benchmarks.coverage import CLINICS
from classifiers.metrics import auc
from classifiers.paired import Differences, holm
from classifiers.ranking import ranking

CLINIC = CLINICS["even classes, up to four"]


def p_values(patients, second_auc, test):
    rng, found = np.random.default_rng(0), []
    for _ in range(200):
        y, first, groups = CLINIC.sample(patients, 0.8, rng)
        scores = np.column_stack([first, CLINIC.scores(y, groups, second_auc, rng)])
        found.append(test(y, scores, groups).between(0, 1)["p"])
    return np.array(found)


@pytest.mark.parametrize("test", [Differences.of_auc, Differences.of_accuracy])
def test_equal_models_are_seldom_told_apart_and_unequal_ones_mostly(test):
    assert (p_values(10, 0.8, test) < 0.05).mean() <= 0.05
    assert 0.01 < (p_values(150, 0.8, test) < 0.05).mean() <= 0.08
    assert (p_values(150, 0.95, test) < 0.05).mean() > 0.8


def test_a_difference_is_that_of_the_metrics_and_repeats_add_no_certainty():
    y, first, groups = CLINIC.sample(30, 0.8, rng := np.random.default_rng(0))
    scores = np.column_stack([first, CLINIC.scores(y, groups, 0.6, rng)])
    once = Differences.of_auc(y, scores, groups).between(0, 1)
    assert once["difference"] == pytest.approx(auc(y, first) - auc(y, scores[:, 1]))
    twice = Differences.of_auc(np.tile(y, 2), np.tile(scores, (2, 1)), np.tile(groups, 2))
    assert twice.between(0, 1) == pytest.approx(once)


def test_a_perfect_model_beats_chance_among_24_patients_but_not_among_6():
    def p(patients):
        y = np.arange(patients) % 2
        scores = np.column_stack([y, 0 * y])
        return Differences.of_auc(y, scores, np.arange(patients)).between(0, 1)["p"]

    assert p(24) < 0.001 < 0.05 < p(6)


def test_single_images_get_mcnemars_p_value():
    scores = np.array([[1, 0]] * 60 + [[0, 1]] * 40 + [[1, 1]] * 100)
    found = Differences.of_accuracy(np.ones(200, int), scores, np.arange(200)).between(0, 1)
    assert found["p"] == pytest.approx(stats.chi2.sf(20**2 / 100, 1), abs=0.002)


def test_holms_correction():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def first_of(models, error):
    aucs, classifiers, costs = zip(*models, strict=True)
    errors = np.full((len(aucs),) * 2, error)
    return ranking(Differences(np.subtract.outer(aucs, aucs), errors), classifiers, costs)[0]


def test_only_a_clear_lead_beats_the_averaged_model():
    models = [(0.91, "ada", 9), (0.90, "sle", 9), (0.85, "sle", 1)]
    assert (first_of(models, error=0.02), first_of(models, error=0.006)) == (1, 0)


def test_rounding_noise_breaks_no_tie():
    assert first_of([(1.0, "knn", 1), (1.0, "sle", 2048), (1 - 1e-7, "sle", 9)], error=1e-4) == 2
