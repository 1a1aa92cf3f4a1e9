import io
import os
import shutil
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

import pipeline
from cdr.window import resize
from features.disc.bundle import SEGMENTER, TRAINING_LIST, Bundle, write_manifest
from features.extractors.own import Function
from features.registry import EXTRACTORS
from pipeline import InputError, Protocol, Recipe
from pipeline.datasets.demo import synthetic_eye
from pipeline.images.tiff import read_tiff
from tests.helpers import glaucoma, save


@pytest.fixture(autouse=True)
def fewest_folds(monkeypatch):
    monkeypatch.setattr("pipeline.comparison.classification.default_folds", lambda _: (2, 1))


def new_eye(path):
    return save(path, synthetic_eye(0.4, np.random.default_rng(99)))


def test_the_files_are_as_documented(eyes, artifacts):
    folder = pipeline.extract(eyes, "cdr", artifacts=artifacts)
    images, cache = pd.read_csv(folder / "images.csv"), np.load(folder / "features" / "cdr.npz")
    assert list(images)[:6] == ["path", "label", "group", "split", "status", "reason"]
    assert cache["path"].tolist() == images["path"].tolist()
    assert (images["label"] == images["path"].str.startswith("glaucoma")).all()
    assert cache["X"][images["label"] == 1, 0].mean() > cache["X"][images["label"] == 0, 0].mean()


def test_only_new_content_costs_work(eyes, artifacts, computed):
    pipeline.extract(eyes, "cdr", artifacts=artifacts)
    computed.clear()
    pipeline.extract(eyes, "cdr", artifacts=artifacts)
    new_eye(eyes / "normal" / "new.jpg")
    (eyes / "normal" / "synthetic_00.jpg").rename(eyes / "normal" / "renamed.jpg")
    pipeline.extract(eyes, "cdr", artifacts=artifacts, protocol=Protocol(seed=3))
    assert computed == ["new.jpg"]


def test_an_edit_is_seen_even_with_the_old_size_and_time(eyes, artifacts, computed):
    path = save(eyes / "normal" / "a.bmp", synthetic_eye(0.3, np.random.default_rng(98)))
    pipeline.extract(eyes, "cdr", artifacts=artifacts)
    before = path.stat()
    os.utime(new_eye(path), ns=(before.st_atime_ns, before.st_mtime_ns))
    pipeline.extract(eyes, "cdr", artifacts=artifacts)
    assert computed.count("BMP") == 2


def test_a_tiff_is_decoded_once_for_all_frozen_extractors(eyes, artifacts, monkeypatch):
    def darkened_in_place(image):
        image //= 2
        return image.mean(axis=(0, 1))

    monkeypatch.setitem(EXTRACTORS, "darkened", Function(darkened_in_place, 1))
    eye = synthetic_eye(0.4, np.random.default_rng(99))
    tiff = save(eyes / "normal" / "a.tif", resize(eye, 1300, 1300), compression="raw")
    (eyes / "normal" / "cut.tif").write_bytes(tiff.read_bytes()[:9000])
    with patch("pipeline.images.tiff.read_tiff", wraps=read_tiff) as decoder:
        together = pipeline.extract(eyes, ["darkened", "cdr"], artifacts=artifacts / "together")
    assert [call.args[0] for call in decoder.call_args_list].count(tiff) == 1

    for features in [], "darkened", "cdr":
        apart = pipeline.extract(eyes, features, artifacts=artifacts / "apart")
    assert (together / "images.csv").read_text() == (apart / "images.csv").read_text()
    for name in "darkened", "cdr":
        first, second = (np.load(f / "features" / f"{name}.npz")["X"] for f in (together, apart))
        np.testing.assert_array_equal(first, second)


def test_a_stale_or_damaged_cache_is_never_used(eyes, artifacts):
    folder = pipeline.extract(eyes, "cdr", artifacts=artifacts)
    new_eye(eyes / "normal" / "new.jpg")
    pipeline.extract(eyes, [], artifacts=artifacts)
    with pytest.raises(InputError, match="other images"):
        pipeline.classify(eyes, "cdr", artifacts=artifacts)
    (folder / "features" / "cdr.npz").write_bytes(b"PK\3\4")
    with pytest.raises(InputError, match="damaged"):
        pipeline.classify(eyes, "cdr", artifacts=artifacts)
    pipeline.extract(eyes, "cdr", artifacts=artifacts)
    assert len(np.load(folder / "features" / "cdr.npz")["X"]) == 25


def test_a_bad_file_costs_one_row_and_a_failed_ratio_is_missing(eyes, artifacts):
    (eyes / "normal" / "empty.jpg").touch()
    save(eyes / "normal" / "blank.png", np.zeros((99, 99, 3), np.uint8))
    folder = pipeline.extract(eyes, "cdr", artifacts=artifacts)
    failed = pd.read_csv(folder / "images.csv").query("status == 'error'")
    assert failed[["path", "reason"]].to_numpy().tolist() == [
        ["normal/empty.jpg", "the file is empty"]
    ]
    cache = np.load(folder / "features" / "cdr.npz")
    blank = cache["path"] == "normal/blank.png"
    assert np.isnan(cache["X"][blank]).all()
    assert cache["reason"][blank] == "the picture is blank"


def test_two_folders_of_one_name_share_nothing(eyes, artifacts, tmp_path):
    namesake = shutil.copytree(eyes, tmp_path / "other" / "eyes")
    new_eye(namesake / "normal" / "new.jpg")
    first, second = (
        pipeline.extract(root, "cdr", artifacts=artifacts) for root in (eyes, namesake)
    )
    assert [len(pd.read_csv(folder / "images.csv")) for folder in (first, second)] == [24, 25]
    assert pipeline.classify(namesake, artifacts=artifacts).attrs["folder"] == second


def test_a_patient_and_a_copy_stay_on_one_side(eyes, artifacts):
    for number, path in enumerate(sorted(eyes.rglob("*.jpg"))):
        pixels = pipeline.read_photo(path).pixels
        save(path.with_name(f"copy{number}.png"), np.fliplr(pixels // 2))
        path.rename(path.with_name(f"{number // 2}_{'left' if number % 2 else 'right'}.jpg"))
    images = pd.read_csv(pipeline.extract(eyes, [], artifacts=artifacts) / "images.csv")
    assert images.groupby("group").size().tolist() == [4] * 12
    assert (images.groupby("group")["split"].nunique() == 1).all()

    found = pipeline.audit(eyes, artifacts=artifacts, protocol=Protocol(split="random"))
    assert len(found.pairs) == 24
    assert found.pairs["across_parts"].any()
    assert len(found.patients)
    assert pd.read_csv(found.folder.parent / "images.csv").equals(images)


@pytest.mark.skipif(os.name != "posix", reason="needs any bytes in a name")
def test_hostile_names_stay_text_everywhere(eyes, artifacts):
    (eyes / "glaucoma").rename(eyes / "=ill")
    for path in (eyes / "=ill").iterdir():
        path.rename(path.with_name(f"<script>\udce9{path.name}"))
    labelling = pipeline.Labelling(treat=("=ill=glaucoma",))
    folder = pipeline.extract(eyes, "cdr", artifacts=artifacts, labelling=labelling)
    assert pipeline.classify(artifacts=artifacts)["n_missing"].max() == 0
    assert "<script>" not in pipeline.report(artifacts=artifacts).read_text()
    for name in ("images.csv", "predictions.csv"):
        assert set(pd.read_csv(folder / name)["path"].str[0]) == {"'", "n"}


def test_other_disc_networks_bring_their_own_training_images(eyes, artifacts, tmp_path):
    retrained = shutil.copytree(Bundle.open("v1").folder, tmp_path / "retrained")
    folder = pipeline.extract(eyes, "cdr-learned", artifacts=artifacts)
    assert pipeline.classify(artifacts=artifacts)["n_seen"].max() == 0

    images = pd.read_csv(folder / "images.csv", dtype=str)
    images.to_csv(retrained / TRAINING_LIST)
    write_manifest(retrained, Bundle.open("v1").manifest)
    options = "--features", "cdr-learned", "--disc-weights", retrained, "--artifacts", artifacts
    assert glaucoma("extract", "--dataset", eyes, *options).exit_code == 0
    results = pipeline.classify(features="cdr-learned", artifacts=artifacts)
    assert results["n_seen"].min() == sum(images["split"] == "test")

    (retrained / SEGMENTER).unlink()
    with pytest.raises(pipeline.ExtractorError, match="is missing"):
        pipeline.load_model(folder / "models" / "cdr-learned-sle.joblib")


def test_a_matrix_with_a_few_bytes_changed_is_rebuilt(eyes, artifacts):
    path = pipeline.extract(eyes, "cdr", artifacts=artifacts) / "features" / "cdr.npz"
    whole = path.read_bytes()
    path.write_bytes(whole[:400] + b"oops" + whole[404:])
    pipeline.extract(eyes, "cdr", artifacts=artifacts)
    assert np.array_equal(np.load(path)["X"], np.load(io.BytesIO(whole))["X"], equal_nan=True)


def test_two_recipes_of_one_name_stand_side_by_side(eyes, artifacts, computed):
    plain, equalised = (Recipe(name="inception-mixed7", equalise=e) for e in (False, True))
    folder = pipeline.extract(eyes, [plain, equalised], artifacts=artifacts)
    matrices = {path.stem: np.load(path)["X"] for path in folder.glob("features/*")}
    assert set(matrices) == {"inception-mixed7", "inception-mixed7@default"}
    assert not np.allclose(*matrices.values())

    computed.clear()
    pipeline.extract(eyes, [plain], artifacts=artifacts)
    assert not computed
    swapped = {path.stem: np.load(path)["X"] for path in folder.glob("features/*")}
    assert (swapped["inception-mixed7"] == matrices["inception-mixed7@default"]).all()
    assert (swapped["inception-mixed7@equalise"] == matrices["inception-mixed7"]).all()
    compared = set(pipeline.classify(artifacts=artifacts)["features"])
    assert compared == {*swapped, "inception-mixed7+inception-mixed7@equalise"}
    pipeline.load_model(folder / "models" / "inception-mixed7@equalise-lr.joblib")
