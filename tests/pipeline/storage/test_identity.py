from dataclasses import replace

import pandas as pd
import pytest

import pipeline
from features.inference import conversion
from features.recipe import Recipe
from features.registry import EXTRACTORS, extractor
from features.training import settings
from pipeline.core.errors import StaleError
from pipeline.storage import identity
from pipeline.storage.identity import ExtractorIdentity, network_path

MANIFEST = pd.DataFrame({"sha256": ["a", "b"], "label": [0, 1], "split": "train"})
CBAM = extractor("inception-cbam")


def test_a_new_version_of_an_extractor_outdates_all_that_it_made(
    classified, eyes, artifacts, computed, monkeypatch
):
    monkeypatch.setattr(EXTRACTORS["cdr"], "version", 2)
    with pytest.raises(StaleError, match="version 1 of cdr"):
        pipeline.classify(features="cdr", artifacts=artifacts)
    with pytest.raises(StaleError, match="version 1 of cdr"):
        pipeline.load_model(classified / "models" / "cdr-lr.joblib")
    pipeline.extract(eyes, "cdr", artifacts=artifacts)
    assert len(computed) == 24


def test_a_matrix_from_other_weights_is_not_classified(classified, artifacts, monkeypatch):
    monkeypatch.setattr(EXTRACTORS["cdr"], "identity", lambda _: "other")
    with pytest.raises(StaleError, match="not those that made"):
        pipeline.classify(features="cdr", artifacts=artifacts)


def test_rows_of_another_arithmetic_or_runtime_are_never_mixed(tmp_path, monkeypatch):
    def key(arithmetic):
        recipe = extractor("inception").complete(Recipe(name="inception"))
        return ExtractorIdentity.of(recipe, tmp_path, None, arithmetic).vectors_key

    keys = {key("float32"), key("bfloat16")}
    monkeypatch.setattr(identity, "runtime_version", lambda: conversion.runtime_version() + "+")
    assert len({*keys, key("float32")}) == 3


@pytest.mark.parametrize(
    "change",
    [
        {"version": 2},
        {"patience": 9},
        {"best_by": "validation_loss"},
        {"frozen_through": "mixed2"},
        {"augmentation": replace(CBAM.augmentation, zoom=0.5)},
    ],
)
def test_other_training_settings_get_another_network(change):
    recipe = CBAM.complete(Recipe(name="inception-cbam"))
    paths = {network_path(deep, recipe, MANIFEST) for deep in (CBAM, replace(CBAM, **change))}
    assert len(paths) == 2


def test_other_training_code_gets_another_network(monkeypatch):
    recipe = CBAM.complete(Recipe(name="inception-cbam"))
    before = network_path(CBAM, recipe, MANIFEST)
    monkeypatch.setattr(settings, "VERSION", 2)
    assert network_path(CBAM, recipe, MANIFEST) != before
