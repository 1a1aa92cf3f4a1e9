import os
import subprocess
import sys

import keras
import numpy as np
import pytest

import pipeline
from features.inference.conversion import as_graph
from features.inference.runtime import Network
from pipeline import ExtractorError, Recipe
from tests.helpers import ROOT


def smooth_network(rng, activation="relu"):
    image = x = keras.Input((16, 16, 3))
    for _ in range(3):
        x = keras.layers.Conv2D(32, 3, activation=activation)(x)
    model = keras.Model(image, {"out": keras.layers.GlobalAveragePooling2D()(x)})
    model.set_weights([rng.normal(0, 0.1, weight.shape) for weight in model.weights])
    return model


def rounded(model, pictures):
    graph = as_graph(model)
    from features.inference.quantisation import quantise

    quantise(graph, pictures)
    return graph


@pytest.mark.parametrize("seed", range(3))
def test_int8_stays_near_on_pictures_that_did_not_calibrate_it(seed):
    rng = np.random.default_rng(seed)
    model, pictures = smooth_network(rng), rng.normal((160, 80, 40), 10, (12, 16, 16, 3))
    graph = rounded(model, pictures[:8])
    assert [node.get_type_name() for node in graph.get_ops()].count("FakeQuantize") == 2
    exact, network = model(pictures[8:])["out"].numpy(), Network(graph, "float32")
    found = np.array([network(picture)["out"] for picture in pictures[8:]])
    assert 0 < np.abs(found - exact).mean() < 0.005 * exact.mean()


def test_inputs_below_zero_are_left_alone():
    rng = np.random.default_rng(0)
    graph = rounded(smooth_network(rng, None), rng.uniform(0, 255, (2, 16, 16, 3)))
    assert "FakeQuantize" not in {node.get_type_name() for node in graph.get_ops()}


PREDICT = """
import sys, pipeline
print(*pipeline.load_model(sys.argv[1]).predict(sys.argv[2])["probability"])
"""


def test_a_model_keeps_int8_on_a_processor_without_vnni(eyes, artifacts):
    recipes = [
        Recipe(name="inception-mixed7", precision="float32", int8=on) for on in (False, True)
    ]
    folder = pipeline.extract(eyes, recipes, artifacts=artifacts)
    exact, rough = (
        np.load(folder / "features" / f"inception-mixed7{name}.npz")["X"]
        for name in ("@precision=float32", "")
    )
    assert 0 < np.abs(rough - exact).mean() < 0.25 * exact.std(axis=0).mean()

    pipeline.classify(eyes, "inception-mixed7", folds=1, artifacts=artifacts)
    model = folder / "models" / "inception-mixed7-lr.joblib"
    assert pipeline.load_model(model).metadata.extractors[0].recipe.int8
    elsewhere = subprocess.check_output(
        [sys.executable, "-c", PREDICT, model, eyes],
        env=os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2", "PYTHONPATH": str(ROOT)},
    )
    here = pipeline.load_model(model).predict(eyes)["probability"]
    assert np.array(elsewhere.split(), float) == pytest.approx(here, abs=0.05)


@pytest.mark.parametrize("name", ["dinov2", "cdr-learned"])
def test_int8_is_refused_where_it_would_be_ignored(name, eyes, artifacts):
    with pytest.raises(ExtractorError, match="would ignore --int8"):
        pipeline.extract(eyes, [Recipe(name=name, int8=True)], artifacts=artifacts)
