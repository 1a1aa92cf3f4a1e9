import keras
import numpy as np

from features.extractors.networks import Deep
from features.networks.parts import pixels
from features.recipe import Recipe
from features.training.pretraining import pretrained
from features.training.settings import PooledImages


def test_a_network_of_any_size_is_pretrained_on_growing_images(tmp_path):
    def build():
        image = pixels(None)
        features = keras.layers.GlobalAveragePooling2D()(image)
        logits = keras.layers.Dense(2, dtype="float32")(features)
        return keras.Model(image, {"features": features, "logits": logits})

    def tone(view):
        sides.append(len(view))
        return view

    deep, sides = Deep(builder="", size=128, first_size=64, epochs=1, batch_size=1), []
    settings = deep.fine_tuning(Recipe(name="any", progressive=True))
    images, halves = np.full((2, 128, 128, 3), 99, np.uint8), np.full(2, 0.5)
    pooled = PooledImages(images, np.arange(2, dtype=np.int32), halves, halves)
    pretrained(build, settings, pooled, tone, 10, tmp_path / "checkpoint")
    assert sides == sorted(sides)
    assert set(sides) == {64, 96, 128}
