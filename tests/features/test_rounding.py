import keras
import numpy as np
import pytest

from cdr.window import resize
from features import runtime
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

    converted = runtime._convert(model)
    assert "Subtract" in {node.get_type_name() for node in converted.get_ops()}
    settings = {"INFERENCE_PRECISION_HINT": "f32"}
    found = runtime._openvino().Core().compile_model(converted, "CPU", settings)(picture)["out"]
    assert found == pytest.approx(model(picture)["out"].numpy(), rel=1e-4, abs=1e-2)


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
