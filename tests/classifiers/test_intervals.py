import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.coverage import AUCS, CLINICS, coverage
from classifiers.intervals import auc_estimate
from classifiers.metrics import auc, proportion, summarise


@pytest.mark.parametrize("hits", [0, 3, 12])
def test_a_rate_of_single_images_has_the_exact_interval(hits):
    exact = stats.binomtest(hits, 12).proportion_ci()
    assert proportion(np.arange(12) < hits, np.arange(12)) == pytest.approx((hits / 12, *exact))


@pytest.mark.parametrize("clinic", CLINICS.values(), ids=CLINICS)
@pytest.mark.parametrize("true_auc", AUCS)
def test_the_aucs_interval_holds_the_truth_among_ten_patients(clinic, true_auc):
    rng = np.random.default_rng(0)
    _, low, high = np.transpose(
        [auc_estimate(*clinic.sample(10, true_auc, rng)) for _ in range(150)]
    )
    assert np.mean((low <= true_auc) & (true_auc <= high)) >= 0.9


def test_every_other_interval_does_too():
    assert coverage(CLINICS["a fifth with glaucoma, up to two"], 10, 0.98, trials=60).min() >= 0.9


def test_a_large_samples_interval_is_no_wider_than_resampling_gives():
    y, score, groups = CLINICS["even classes, one image"].sample(300, 0.8, np.random.default_rng(0))
    resampled = stats.bootstrap((y, score), auc, paired=True, n_resamples=1000, rng=0)
    assert auc_estimate(y, score, groups)[1:] == pytest.approx(
        resampled.confidence_interval, abs=0.012
    )


def test_a_few_right_answers_prove_little():
    found = summarise([0, 0, 0, 1, 1, 1], [0.1, 0.2, 0.3, 0.7, 0.8, 0.9], range(6))
    assert (found["auc"], found["f1"]) == (1, 1)
    assert 0.4 < found["auc_low"] < 0.5
    assert 0.4 < found["f1_low"] < 0.5


def test_one_patient_in_a_class_rules_out_next_to_nothing():
    found = summarise([1, 1, 0, 0, 0, 0], [0.2, 0.2, 0.1, 0.3, 0.4, 0.5], list("aabcde"))
    assert found["auc"] == 0.25
    assert found["auc_low"] < 0.05
    assert found["auc_high"] > 0.8


@given(st.integers(0, 1000), st.integers(2, 30))
def test_repeating_a_patients_image_changes_no_interval(seed, patients):
    rows = CLINICS["even classes, one image"].sample(patients, 0.8, np.random.default_rng(seed))
    assert summarise(*(np.tile(one, 4) for one in rows)) == pytest.approx(summarise(*rows))


def test_what_one_class_cannot_show_is_missing():
    found = summarise([1, 1], [3.0, -2.0], ["a", "b"], threshold=0)
    assert found["sensitivity"] == 0.5
    assert np.isnan([found[name] for name in ("auc_low", "specificity_high", "brier")]).all()


def test_stacked_repeats_are_ranked_apart():
    y, score = np.array([0, 1, 0, 1]), np.array([0.1, 0.2, 0.8, 0.9])
    assert summarise(y, score, list("abab"), strata=np.array([0, 0, 1, 1]))["auc"] == 1
