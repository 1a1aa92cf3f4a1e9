"""Attention blocks. Their gates are twice a sigmoid and start at exactly 1.

A plain sigmoid starts near a half, and twenty of those in a row would erase pretrained features.
"""

import tensorflow as tf
from keras import KerasTensor, layers, ops


def cbam(x: KerasTensor, name: str, reduction: int = 16) -> KerasTensor:
    """Channel attention, then spatial attention (Woo et al. 2018)."""
    channels = x.shape[-1]
    squeeze = layers.Dense(channels // reduction, activation="relu", name=f"{name}_squeeze")
    expand = layers.Dense(channels, kernel_initializer="zeros", name=f"{name}_expand")
    average = layers.GlobalAveragePooling2D(keepdims=True)(x)
    maximum = _GlobalMaximum()(x)
    x = _gated(x, expand(squeeze(average)) + expand(squeeze(maximum)))

    summary = layers.Concatenate()([ops.mean(x, -1, keepdims=True), ops.max(x, -1, keepdims=True)])
    spatial = layers.Conv2D(1, 7, padding="same", kernel_initializer="zeros", name=f"{name}_where")
    return _gated(x, spatial(summary))


def squeeze_and_excite(x: KerasTensor, name: str, reduction: int = 8) -> KerasTensor:
    """Channel attention from average pooling alone (Hu et al. 2018)."""
    channels = x.shape[-1]
    squeeze = layers.Dense(channels // reduction, activation="relu", name=f"{name}_squeeze")
    expand = layers.Dense(channels, kernel_initializer="zeros", name=f"{name}_expand")
    return _gated(x, expand(squeeze(layers.GlobalAveragePooling2D(keepdims=True)(x))))


class _GlobalMaximum(layers.Layer):
    """One pooling window over the whole map, which trains at a quarter of a reduction's cost."""

    def call(self, x: tf.Tensor) -> tf.Tensor:
        window = [1, *ops.shape(x)[1:3], 1]
        pooled = tf.raw_ops.MaxPoolV2(input=x, ksize=window, strides=[1] * 4, padding="VALID")
        return tf.ensure_shape(pooled, self.compute_output_shape(x.shape))

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return shape[0], 1, 1, shape[3]


def _gated(x: KerasTensor, score: KerasTensor) -> KerasTensor:
    return layers.Multiply()([x, layers.Rescaling(2.0)(layers.Activation("sigmoid")(score))])
