import pandas as pd
import pytest

import pipeline
from features.disc import shipped
from pipeline import provenance
from pipeline.memo import Memo
from pipeline.retraining.cohort import cohort
from pipeline.retraining.folds import Steps, train_fold


@pytest.fixture(scope="module")
def images(real_data, tmp_path_factory):
    return cohort(real_data, Memo(tmp_path_factory.mktemp("memo")))


def test_a_third_of_each_set_is_sealed_and_never_trained_the_shipped_weights(images):
    shares = images.groupby("set")["sealed"].mean().drop("drishti")
    assert shares.tolist() == pytest.approx([1 / 3] * 4, abs=0.01)
    assert (images.groupby(["set", "group"])["sealed"].nunique() == 1).all()
    trained = pd.read_csv(shipped.FOLDER / provenance.FILE_NAME)
    assert (
        images.merge(trained, on=["set", "path"])["sealed"].tolist()
        == [False] * (~images["sealed"]).sum()
    )


def test_a_fold_trains_every_part_and_records_its_images(images, tmp_path, retina):
    few = (
        images[~images["sealed"] & images["set"].isin(["drishti", "hygd"])]
        .groupby(["set", "label"])
        .head(4)
    )
    (tmp_path / "teachers").mkdir()
    # Three steps from scratch would outline nothing, so the shipped networks stand in.
    (tmp_path / "teachers" / "drishti.safetensors").symlink_to(shipped.FOLDER / shipped.SEGMENTER)
    (tmp_path / "fold").mkdir()
    (tmp_path / "fold" / shipped.LOCATOR).symlink_to(shipped.FOLDER / shipped.LOCATOR)
    train_fold(few, tmp_path / "fold", Steps(segmenter=3))
    assert provenance.shipped_sketches(tmp_path / "fold") == few["sketch"].tolist()
    assert shipped.disc_finder(tmp_path / "fold")(retina)[1].disc.x == pytest.approx(114, abs=15)
    with pytest.raises(pipeline.InputError, match=r"calibration\.json"):
        pipeline.screen(retina, model=tmp_path / "fold")


def test_the_shipped_weights_are_small_and_hold_no_pickle():
    files = list(shipped.FOLDER.iterdir())
    assert sum(path.stat().st_size for path in files) < 30e6
    assert {path.suffix for path in files} == {".safetensors", ".json", ".csv"}
