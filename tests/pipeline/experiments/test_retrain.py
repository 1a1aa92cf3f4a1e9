import shutil

import pandas as pd
import pytest

import pipeline
from features.disc.bundle import LOCATOR, SEGMENTER, TRAINING_LIST, Bundle
from features.disc.risk import Risk
from features.disc.training import train_network
from pipeline.experiments.retrain import folds, job
from pipeline.experiments.retrain.cohort import cohort


@pytest.fixture(scope="module")
def images(real_data, public_workspace):
    return cohort(real_data, public_workspace.image_cache)


def test_a_third_of_each_set_is_held_out_and_never_trained_v1(images):
    shares = images.groupby("set")["held_out"].mean().drop("drishti")
    assert shares.tolist() == pytest.approx([1 / 3] * 4, abs=0.01)
    assert (images.groupby(["set", "group"])["held_out"].nunique() == 1).all()
    trained = pd.read_csv(Bundle.open("v1").path(TRAINING_LIST))
    assert not images.merge(trained, on=["set", "path"])["held_out"].any()


def test_retrain_from_end_to_end_at_toy_size(images, artifacts, retina, monkeypatch):
    few = images[images["set"].isin(["drishti", "refuge", "hygd"])]
    few = few.drop_duplicates("group").groupby(["set", "label", "held_out"]).head(2)
    monkeypatch.setattr(job, "cohort", lambda *_: few)
    v1, trained = Bundle.open("v1"), set()

    def from_v1(batch, steps, target, start=None):
        """Two steps from ImageNet would outline nothing. Each kind of network trains once."""
        weights = v1.path(LOCATOR if target.name == LOCATOR else SEGMENTER)
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.parent.name == "all":
            trained.add(target.name)
            train_network(batch, steps, target, weights)
        else:
            assert batch(0, 0)[0].std() > 0.5
            shutil.copy(weights, target)

    monkeypatch.setattr(folds, "train_network", from_v1)
    # Beside so few training discs, every other would look like no fundus at all.
    monkeypatch.setattr(Risk, "out_of_distribution_score", lambda *_: 1.0)
    table = pipeline.retrain(artifacts=artifacts, steps=folds.Steps(2, 2, 2))
    assert trained == {LOCATOR, SEGMENTER}
    assert set(table["model"]) == {"left out", "all sets"}

    home = artifacts / "screening"
    assert Bundle.open(home / "all").training_hashes() == few[~few["held_out"]]["sketch"].tolist()
    assert "hygd" not in set(pd.read_csv(home / "without-hygd" / TRAINING_LIST)["set"])
    assert pipeline.screen(retina, model=home / "all")["disc_x"][0] == pytest.approx(114, abs=15)
    with pytest.raises(pipeline.InputError, match=r"calibration\.json"):
        pipeline.screen(retina, model=home / "without-hygd")
