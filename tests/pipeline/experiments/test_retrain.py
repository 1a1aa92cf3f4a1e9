from dataclasses import replace

import pandas as pd
import pytest

import pipeline
from features.disc.bundle import SEGMENTER, TRAINING_LIST, Bundle, built_in_bundles
from features.disc.training import train_network
from pipeline.experiments.retrain import folds, job, settings
from pipeline.experiments.retrain.cohort import SETS, cohort


@pytest.fixture(scope="module")
def images(real_data, public_workspace):
    return cohort(real_data, public_workspace.image_cache)


def test_a_third_of_each_set_is_held_out_and_trained_no_bundle(images):
    shares = images.groupby("set")["held_out"].mean().drop("drishti")
    assert shares.tolist() == pytest.approx([1 / 3] * 7, abs=0.01)
    assert (images.groupby(["set", "group"])["held_out"].nunique() == 1).all()
    for name in built_in_bundles():
        trained = pd.read_csv(Bundle.open(name).path(TRAINING_LIST))
        assert not images.merge(trained, on=["set", "path"])["held_out"].any()


def test_every_set_is_left_out_once():
    assert sorted(name for fold in settings.FOLDS for name in fold) == sorted(SETS)


def test_the_default_bundle_has_the_settings_that_retrain_gives():
    manifest = Bundle.open().manifest
    assert replace(manifest, checksums={}, vcdr_margin=0, rim_margin=0) == settings.SETTINGS


def test_retrain_from_end_to_end_at_toy_size(images, artifacts, retina, monkeypatch):
    few = images[images["set"].isin(["drishti", "refuge", "hygd", "ords"])]
    few = few.drop_duplicates("group").groupby(["set", "label", "held_out"]).head(2)
    monkeypatch.setattr(job, "cohort", lambda *_: few)
    monkeypatch.setattr(job, "FOLDS", settings.FOLDS[:1])
    # Two steps from ImageNet would outline nothing, and so few views would pass no photograph.
    v1 = Bundle.open("v1").path(SEGMENTER)
    monkeypatch.setattr(folds, "train_network", lambda *a: train_network(*a[:3], a[3] or v1))
    limits = {"max_out_of_distribution": 99, "max_severity": 1, "max_disagreement": 1}
    lenient = replace(settings.SETTINGS, thresholds=replace(settings.SETTINGS.thresholds, **limits))
    for module in folds, job:
        monkeypatch.setattr(module, "SETTINGS", lenient)
    steps = settings.Steps(
        locator=1, segmenter=1, small_segmenter=1, appearance=1, views=24, spoiled_views=24
    )
    table = pipeline.retrain(artifacts=artifacts, steps=steps)
    assert set(table["model"]) == {"left out", "all sets"}

    home = artifacts / "screening"
    fold, final = settings.fold_folder(home, "hygd"), Bundle.open(home / "all")
    assert set(few[~few["held_out"]]["sketch"]) <= set(final.training_hashes())
    assert set(pd.read_csv(fold / TRAINING_LIST)["set"]) == {"refuge"}
    assert pipeline.screen(retina, model=home / "all")["disc_x"][0] == pytest.approx(114, abs=15)
    with pytest.raises(pipeline.InputError, match=r"calibration\.json"):
        pipeline.screen(retina, model=fold)
