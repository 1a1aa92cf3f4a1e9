"""ResNets (He et al. 2016) on timm's ImageNet weights."""

import keras
from keras import KerasTensor, layers

from features.networks.parts import (
    LAST_CONVOLUTION,
    folded,
    imagenet_scaled,
    loaded,
    named,
    pixels,
    with_softmax_head,
)
from features.networks.pretrained import Tensors


def resnet50(weights: Tensors, size: int) -> keras.Model:
    """Build ResNet-50. Its features are the last stage's means."""
    image = pixels(size)
    last = named(stages(imagenet_scaled(image), weights, 4)[-1], LAST_CONVOLUTION)
    return with_softmax_head(image, layers.GlobalAveragePooling2D()(last), dropout=0.3)


def stages(x: KerasTensor, weights: Tensors, count: int) -> list[KerasTensor]:
    """The outputs of the first `count` stages, at strides 4, 8, 16 and 32."""
    x = _convolve(x, weights, "conv1", "bn1", stride=2)
    # Zero padding does for a maximum, since nothing is negative after ReLU.
    x = layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D(1)(x))
    outputs = []
    for stage in range(1, count + 1):
        block = 0
        while f"layer{stage}.{block}.conv1.weight" in weights:
            x = _block(x, weights, f"layer{stage}.{block}", 2 if stage > 1 and block == 0 else 1)
            block += 1
        x = named(x, f"stage{stage}")
        outputs.append(x)
    return outputs


def _block(x: KerasTensor, weights: Tensors, name: str, stride: int) -> KerasTensor:
    shortcut = x
    if f"{name}.downsample.0.weight" in weights:
        projection = f"{name}.downsample"
        shortcut = _convolve(x, weights, f"{projection}.0", f"{projection}.1", stride, relu=False)
    depth = 3 if f"{name}.conv3.weight" in weights else 2
    for n in range(1, depth + 1):
        step = stride if n == depth - 1 else 1
        x = _convolve(x, weights, f"{name}.conv{n}", f"{name}.bn{n}", step, relu=n < depth)
    return layers.Activation("relu")(layers.Add()([x, shortcut]))


def _convolve(
    x: KerasTensor, weights: Tensors, name: str, norm: str, stride: int, relu: bool = True
) -> KerasTensor:
    kernel, bias = folded(weights, name, norm, epsilon=1e-5)
    if stride > 1 and len(kernel) > 1:  # Keras would pad one side only
        x = layers.ZeroPadding2D(len(kernel) // 2)(x)
    layer = layers.Conv2D(
        len(bias), len(kernel), stride, "same" if stride == 1 else "valid",
        activation="relu" if relu else None, kernel_initializer="zeros",
    )  # fmt: skip
    return loaded(layer, x, kernel, bias)
