"""The appearance network: DINOv2-small's first ten blocks, on a round view of the nerve head.

Its trunk stays as DINOv2 learned it, so training computes that once for each view. Its top is
fine-tuned to give the diagnosis and the vertical ratio.
"""

import keras
import numpy as np
from keras import KerasTensor, ops

from features.networks import dinov2
from features.networks.parts import pixels
from features.networks.pretrained import Tensors

FROZEN_BLOCKS, DEPTH = 4, 10


def trunk(weights: Tensors, size: int, patches: np.ndarray) -> keras.Model:
    """From pixels to "tokens": the class token, and then those of `patches` in their order."""
    image = pixels(size)
    x = ops.take(dinov2.embedded(image, weights), np.r_[0, 1 + patches].tolist(), axis=1)
    for index in range(FROZEN_BLOCKS):
        x, _ = dinov2.block(x, weights, index)
    return keras.Model(image, {"tokens": x})


def top(weights: Tensors, on_disc: int) -> keras.Model:
    """From the trunk's tokens to "logits" and "ratio". The first `on_disc` patches are the disc's.

    Both are linear in "features", the means of the disc's patches and of the others, however many
    those are. "attention" is each block's, as the mean over its heads.
    """
    x = tokens = keras.Input((None, dinov2.WIDTH))
    attention = []
    for index in range(FROZEN_BLOCKS, DEPTH):
        x, heads = dinov2.block(x, weights, index, fold=False)
        attention.append(ops.mean(heads, axis=1))
    x = dinov2.final_norm(x, weights)
    disc, around = ops.mean(x[:, 1 : 1 + on_disc], axis=1), ops.mean(x[:, 1 + on_disc :], axis=1)
    both = _Readout("new_disc")(disc) + _Readout("new_around")(around)
    outputs = {
        "logits": both[:, :1],
        "ratio": 0.55 + 0.1 * both[:, 1:],
        "features": ops.concatenate([disc, around], axis=1),
        "attention": ops.stack(attention, axis=1),
    }
    return keras.Model(tokens, outputs)


def whole(trunk: keras.Model, top: keras.Model) -> keras.Model:
    """Join the two, with the outputs of both."""
    image = pixels(trunk.input.shape[1])
    outputs = trunk(image)
    return keras.Model(image, outputs | top(outputs["tokens"]))


class _Readout(keras.Layer):
    """Two linear functions of standardised features.

    Means of tokens differ little between eyes, and a head on the raw ones would learn slowly.
    """

    def __init__(self, name: str) -> None:
        super().__init__(name=name, dtype="float32")

    def build(self, shape: tuple[int, ...]) -> None:
        self.kernel = self.add_weight(shape=(shape[-1], 2), initializer="zeros")
        self.bias = self.add_weight(shape=(2,), initializer="zeros")
        self.mean = self.add_weight(shape=shape[-1:], initializer="zeros", trainable=False)
        self.variance = self.add_weight(shape=shape[-1:], initializer="ones", trainable=False)

    def call(self, x: KerasTensor, training: bool = False) -> KerasTensor:
        mean, variance = self.mean, self.variance
        if training:
            mean, variance = ops.moments(x, axes=[0])
            for kept, now in (self.mean, mean), (self.variance, variance):
                kept.assign(0.95 * kept + 0.05 * now)
        return ops.matmul((x - mean) * ops.rsqrt(variance + 1e-3), self.kernel) + self.bias
