"""AlexNet (Krizhevsky 2014) in torchvision's layout, from scratch unless weights are given."""

import keras
from keras import layers

from features.networks.parts import (
    LAST_CONVOLUTION,
    imagenet_scaled,
    pixels,
    tensor,
    with_softmax_head,
)
from features.networks.pretrained import Tensors

# torchvision's index, filters, kernel, stride, padding, and whether pooling follows
CONVOLUTIONS = (
    (0, 64, 11, 4, 2, True),
    (3, 192, 5, 1, 2, True),
    (6, 384, 3, 1, 1, False),
    (8, 256, 3, 1, 1, False),
    (10, 256, 3, 1, 1, True),
)


def alexnet(weights: Tensors, size: int) -> keras.Model:
    """Build AlexNet. Its features are the second dense layer's."""

    def load(layer: keras.Layer, name: str, axes: tuple[int, ...]) -> None:
        if weights:
            kernel = tensor(weights, f"{name}.weight").transpose(axes)
            layer.set_weights([kernel, tensor(weights, f"{name}.bias")])

    image = pixels(size)
    x = imagenet_scaled(image)
    for index, filters, kernel, stride, padding, pools in CONVOLUTIONS:
        name = LAST_CONVOLUTION if index == CONVOLUTIONS[-1][0] else None
        layer = layers.Conv2D(filters, kernel, stride, activation="relu", name=name)
        x = layer(layers.ZeroPadding2D(padding)(x))
        load(layer, f"features.{index}", (2, 3, 1, 0))
        if pools:
            x = layers.MaxPooling2D(3, 2)(x)
    x = layers.Flatten()(layers.Permute((3, 1, 2))(x))  # PyTorch flattens channels first
    for index in (1, 4):
        layer = layers.Dense(4096, activation="relu")
        x = layer(layers.Dropout(0.5)(x))
        load(layer, f"classifier.{index}", (1, 0))
    return with_softmax_head(image, x, dropout=0.0)
