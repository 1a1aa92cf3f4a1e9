import shutil

import numpy as np
import pytest

import pipeline
from features.extractors.preprocessing import neutral
from features.registry import extractor
from pipeline import ExtractorError, InputError, Recipe
from pipeline.comparison.matrices import Matrix
from pipeline.extraction.recipes import shared
from pipeline.storage.workspace import DatasetFolder
from tests.helpers import fill_eyes, glaucoma


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    home = tmp_path_factory.mktemp("pretraining")
    options = "--dataset", fill_eyes(home / "eyes"), "--artifacts", home / "artifacts"
    result = glaucoma("pretrain", *options, "--steps", 3, "--crop", "none", "--out", home / "start")
    assert result.exit_code == 0, result.output
    return str(home / "start")


def test_training_goes_on_from_the_start_in_its_preparation(start):
    deep = extractor("attention-cnn")
    recipe = deep.complete(Recipe(name="attention-cnn", start=start))
    assert recipe.standardise
    assert recipe.learning_rate == pytest.approx(deep.learning_rate / 10)
    assert deep.complete(recipe) == recipe
    for one, other in zip(*(deep.build(recipe).get_weights() for _ in range(2)), strict=True):
        assert (one == other).all()


def test_images_that_the_start_learned_from_cannot_speak_for_it(start, eyes, artifacts):
    recipe = Recipe(name="attention-cnn", start=start, epochs=0)
    folder = DatasetFolder(pipeline.extract(eyes, [recipe], artifacts=artifacts))
    assert Matrix.read(folder, "attention-cnn", folder.usable()).learned_from.all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"name": "alexnet"}, "alexnet would ignore --start"),
        ({"name": "attention-cnn", "crop": "disc"}, "another --crop"),
        ({"name": "cdr"}, "would ignore --start"),
    ],
)
def test_a_start_serves_only_its_own_recipe(settings, message, start, eyes, artifacts):
    with pytest.raises(ExtractorError, match=message):
        pipeline.extract(eyes, [Recipe(**settings, start=start)], artifacts=artifacts)


def test_other_extractors_can_stand_beside_the_one_with_a_start(start):
    recipes = shared(Recipe(name="", start=start), ["dinov2", "attention-cnn"])
    assert [(one.start, one.standardise) for one in recipes] == [(None, False), (start, True)]


def test_a_start_is_never_overwritten_and_needs_both_classes(start, eyes, artifacts, tmp_path):
    with pytest.raises(InputError, match="Name a new one"):
        pipeline.pretrain([eyes], out=start, artifacts=artifacts)
    shutil.rmtree(eyes / "normal")
    with pytest.raises(InputError, match="lacks a class"):
        pipeline.pretrain([eyes], out=tmp_path / "new", artifacts=artifacts)


@pytest.mark.parametrize("setting", [{"epochs": 5}, {"grid": True}, {"progressive": True}])
def test_a_setting_that_pretraining_would_ignore_is_refused(setting, eyes, tmp_path):
    with pytest.raises(InputError, match=f"would ignore the recipe's '{next(iter(setting))}'"):
        pipeline.pretrain([eyes], Recipe(name="inception-cbam", **setting), out=tmp_path / "new")


def test_standardising_takes_out_a_cameras_tint(retina):
    tinted = (retina * np.array([0.7, 0.9, 1.0])).astype(np.uint8)
    before, after = (np.abs(f(tinted) - f(retina).astype(int)).mean() for f in (np.array, neutral))
    assert after < before / 5
