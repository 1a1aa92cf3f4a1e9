"""Attention blocks. Their gates are twice a sigmoid and start at exactly 1.

A plain sigmoid starts near a half, and twenty of those in a row would erase pretrained features.
"""

from keras import KerasTensor, layers, ops


def cbam(x: KerasTensor, name: str, reduction: int = 16) -> KerasTensor:
    """Channel attention, then spatial attention (Woo et al. 2018)."""
    channels = x.shape[-1]
    squeeze = layers.Dense(channels // reduction, activation="relu", name=f"{name}_squeeze")
    expand = layers.Dense(channels, kernel_initializer="zeros", name=f"{name}_expand")
    average = layers.GlobalAveragePooling2D(keepdims=True)(x)
    maximum = layers.MaxPooling2D(x.shape[1:3])(x)  # a quarter of the global layer's training cost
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


def _gated(x: KerasTensor, score: KerasTensor) -> KerasTensor:
    return layers.Multiply()([x, layers.Rescaling(2.0)(layers.Activation("sigmoid")(score))])
