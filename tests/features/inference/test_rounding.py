import keras
import ml_dtypes
import numpy as np
import pytest

from cdr.window import resize
from features.inference import conversion
from features.inference.backend import openvino
from features.inference.precision import has_bfloat16
from features.recipe import Recipe
from features.registry import extractor
from pipeline import read_photo


@pytest.mark.parametrize("seed", range(3))
def test_the_rewrite_leaves_float32_as_it_was(seed):
    rng = np.random.default_rng(seed)
    image = x = keras.Input((21, 21, 3))
    for layer, padding in enumerate(["valid", "valid", *rng.choice(["valid", "same"], 3)]):
        stride = int(rng.integers(1, 3)) if layer == 3 else 1
        x = keras.layers.Conv2D(8, 3, stride, str(padding), activation="relu")(x)
    model = keras.Model(image, {"out": x})
    model.set_weights([rng.normal(0.02, 0.15, weight.shape) for weight in model.weights])
    picture = rng.uniform(0, 255, (1, 21, 21, 3)).astype(np.float32)

    converted = conversion.convert(model)
    assert "Subtract" in {node.get_type_name() for node in converted.get_ops()}
    settings = {"INFERENCE_PRECISION_HINT": "f32"}
    found = openvino().Core().compile_model(converted, "CPU", settings)(picture)["out"]
    assert found == pytest.approx(model(picture)["out"].numpy(), rel=1e-4, abs=1e-2)


def test_the_rewrite_keeps_a_faint_pattern_through_eight_bits():
    """Rounds the convolution's input by hand, so that it holds on any processor."""
    image = keras.Input((9, 9, 3))
    smooth = keras.layers.Conv2D(4, 3, activation="relu")(image)
    model = keras.Model(image, {"out": keras.layers.Conv2D(4, 3)(smooth)})
    rng = np.random.default_rng(0)
    model.set_weights([rng.normal(0.02, 0.02, weight.shape) for weight in model.weights])
    picture = rng.normal((160, 80, 40), 1, (1, 9, 9, 3)).astype(np.float32)

    graph = conversion.convert(model)
    last = [node for node in graph.get_ordered_ops() if node.get_type_name() == "Convolution"][-1]
    probe = openvino().Model([last.input_value(0)], graph.get_parameters())
    settings = {"INFERENCE_PRECISION_HINT": "f32"}
    centred = openvino().Core().compile_model(probe, "CPU", settings)(picture)[0]
    plain = keras.Model(image, smooth)(picture).numpy()
    ours, theirs = (np.abs(x - x.astype(ml_dtypes.bfloat16)).mean() for x in (centred, plain))
    assert ours < theirs / 10


@pytest.mark.skipif(not has_bfloat16(), reason="this processor has no bfloat16")
def test_bfloat16_moves_inceptions_features_far_less_than_eyes_differ(real_data):
    paths = sorted((real_data / "acrima").rglob("*.jpg"))[::70]
    eyes = [resize(read_photo(path).pixels, 299, 299) for path in paths]
    deep, features = extractor("inception"), {}
    for precision in ("float32", "auto"):
        extract = deep.load(deep.complete(Recipe(name="inception", precision=precision)), None)
        features[precision] = np.array([extract(eye).values for eye in eyes])
    error = np.mean((features["auto"] - features["float32"]) ** 2)
    assert (
        np.sqrt(error / features["float32"].var(axis=0).mean()) < 0.06
    )  # 0.12 without the rewrite
