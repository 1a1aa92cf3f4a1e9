"""The six-block CNN of the attention paper, trained from scratch."""

import keras
from keras import layers

from features.networks.attention import squeeze_and_excite
from features.networks.parts import LAST_CONVOLUTION, pixels, with_softmax_head
from features.networks.pretrained import Tensors

FILTERS = (32, 64, 64, 64, 64, 64)
ATTENTION_AFTER = (3, 4, 5)


def attention_cnn(_: Tensors, size: int) -> keras.Model:
    """Build the attention CNN. Its features are the dense layer's."""
    image = pixels(size)
    x = layers.Rescaling(1 / 64, -2)(image)
    for block, filters in enumerate(FILTERS, start=1):
        name = LAST_CONVOLUTION if block == len(FILTERS) else f"convolution{block}"
        x = layers.Conv2D(filters, 3, activation="relu", name=name)(x)
        x = layers.MaxPooling2D(2)(x)
        if block in ATTENTION_AFTER:
            x = squeeze_and_excite(x, name=f"attention{block}")
    x = layers.Dropout(0.5)(layers.Flatten(name="flatten")(x))
    return with_softmax_head(image, layers.Dense(128, activation="relu", name="dense")(x), 0.0)
