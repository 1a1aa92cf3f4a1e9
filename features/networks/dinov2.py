"""DINOv2-small (Oquab et al. 2024): a vision transformer with 14-pixel patches."""

from functools import partial

import cv2
import keras
import numpy as np
from keras import KerasTensor, layers, ops

from features.networks.parts import (
    imagenet_scaled,
    loaded,
    named,
    pixels,
    tensor,
    with_softmax_head,
)
from features.networks.pretrained import Tensors

PATCH, WIDTH, HEADS, DEPTH = 14, 384, 6, 12


def dinov2(weights: Tensors, size: int) -> keras.Model:
    """Its features are the class token, then the mean of the patch tokens."""
    image = pixels(size)
    x = tokens(image, weights)
    vector = layers.Concatenate()([x[:, 0], layers.GlobalAveragePooling1D()(x[:, 1:])])
    return with_softmax_head(image, vector, dropout=0.1)


def tokens(image: KerasTensor, weights: Tensors) -> KerasTensor:
    """Return the class token and the patch tokens after the last block."""
    x = embedded(image, weights)
    for index in range(DEPTH):
        x, _ = block(x, weights, index)
    return final_norm(x, weights)


def embedded(image: KerasTensor, weights: Tensors) -> KerasTensor:
    """Return the class token and the patch tokens before the first block."""
    grid = image.shape[1] // PATCH
    projection = "embeddings.patch_embeddings.projection"
    kernel = tensor(weights, f"{projection}.weight").transpose(2, 3, 1, 0)
    embed = layers.Conv2D(WIDTH, PATCH, PATCH)
    x = loaded(embed, imagenet_scaled(image), kernel, tensor(weights, f"{projection}.bias"))
    x = layers.ZeroPadding1D((1, 0))(layers.Reshape((grid * grid, WIDTH))(x))
    return loaded(_Offset(), x, _positions(weights, grid))


def block(
    x: KerasTensor, weights: Tensors, index: int, *, fold: bool = True
) -> tuple[KerasTensor, KerasTensor]:
    """Return any number of tokens after one block, and its heads' attention among them.

    Folding the block's fixed scales into its kernels saves work, but changes how fast they learn.
    """
    name = f"encoder.layer.{index}"
    dense = partial(_dense, weights=weights, fold=fold)
    normed = _norm(x, weights, f"{name}.norm1")

    def heads(role: str, scale: float = 1.0) -> KerasTensor:
        projected = dense(normed, f"{name}.attention.attention.{role}", scale=scale)
        return layers.Permute((2, 1, 3))(layers.Reshape((-1, HEADS, WIDTH // HEADS))(projected))

    query = heads("query", scale=(WIDTH // HEADS) ** -0.5)
    attention = ops.softmax(ops.matmul(query, layers.Permute((1, 3, 2))(heads("key"))))
    mixed = layers.Permute((2, 1, 3))(ops.matmul(attention, heads("value")))
    merged = layers.Reshape((-1, WIDTH))(mixed)
    first, second = (tensor(weights, f"{name}.layer_scale{n}.lambda1") for n in (1, 2))
    x = layers.Add()([x, dense(merged, f"{name}.attention.output.dense", scale=first)])
    hidden = dense(_norm(x, weights, f"{name}.norm2"), f"{name}.mlp.fc1", activation="gelu")
    x = layers.Add()([x, dense(hidden, f"{name}.mlp.fc2", scale=second)])
    return named(x, f"block{index}"), attention


def final_norm(x: KerasTensor, weights: Tensors) -> KerasTensor:
    """Apply the norm that follows the blocks."""
    return _norm(x, weights, "layernorm")


class _Offset(keras.Layer):
    """Adds a learned value to each element."""

    def build(self, shape: tuple[int, ...]) -> None:
        self.offset = self.add_weight(shape=shape[1:], initializer="zeros")

    def call(self, x: KerasTensor) -> KerasTensor:
        return x + self.offset


def _positions(weights: Tensors, grid: int) -> np.ndarray:
    """The class token, then the position of each patch, resampled from the trained 37 by 37."""
    trained = tensor(weights, "embeddings.position_embeddings")[0]
    planes = trained[1:].T.reshape(WIDTH, 37, 37)
    resized = [cv2.resize(plane, (grid, grid), interpolation=cv2.INTER_CUBIC) for plane in planes]
    first = trained[:1] + tensor(weights, "embeddings.cls_token")[0]
    return np.concatenate([first, np.reshape(resized, (WIDTH, -1)).T])


def _dense(
    x: KerasTensor,
    name: str,
    *,
    weights: Tensors,
    fold: bool,
    activation: str | None = None,
    scale: np.ndarray | float = 1.0,
) -> KerasTensor:
    kernel, bias = tensor(weights, f"{name}.weight").T, tensor(weights, f"{name}.bias")
    layer = layers.Dense(len(bias), activation=activation, kernel_initializer="zeros", name=name)
    if fold or np.all(scale == 1):
        return loaded(layer, x, kernel * scale, bias * scale)
    return loaded(layer, x, kernel, bias) * scale


def _norm(x: KerasTensor, weights: Tensors, name: str) -> KerasTensor:
    scale, offset = tensor(weights, f"{name}.weight"), tensor(weights, f"{name}.bias")
    return loaded(layers.LayerNormalization(epsilon=1e-6, name=name), x, scale, offset)


def dinov2_layers(weights: Tensors, size: int, blocks: tuple[int, ...]) -> keras.Model:
    """The tokens after some of the blocks, and at the end."""
    image = pixels(size)
    whole = keras.Model(image, tokens(image, weights))
    inner = {f"block{index}": whole.get_layer(f"block{index}").output for index in blocks}
    return keras.Model(image, inner | {"last": whole.output})
