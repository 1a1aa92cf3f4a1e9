"""InceptionV3 (Szegedy et al. 2016) on torchvision's ImageNet weights, with or without CBAM."""

from collections.abc import Callable
from functools import partial

import keras
from keras import KerasTensor, layers

from features.networks.attention import cbam
from features.networks.parts import (
    LAST_CONVOLUTION,
    folded,
    loaded,
    named,
    pixels,
    with_softmax_head,
)
from features.networks.pretrained import Tensors

Convolve = Callable[..., KerasTensor]


def inception(weights: Tensors, size: int | None) -> keras.Model:
    """Build InceptionV3. Its features are the last convolution's means."""
    image = pixels(size)
    vector = layers.GlobalAveragePooling2D()(_body(image, weights))
    return with_softmax_head(image, vector, dropout=0.3)


def inception_mixed7(weights: Tensors, size: int | None) -> keras.Model:
    """Build InceptionV3 as far as `mixed7`, whose features are less particular to ImageNet."""
    image = pixels(size)
    vector = layers.GlobalAveragePooling2D()(_body(image, weights, blocks=8))
    return with_softmax_head(image, vector, dropout=0.3)


def inception_dense(weights: Tensors, size: int | None, attention: bool = False) -> keras.Model:
    """Build InceptionV3 with a dense layer of 1,024, and with CBAM if `attention` is set."""
    image = pixels(size)
    pooled = layers.GlobalAveragePooling2D()(_body(image, weights, attention=attention))
    vector = layers.Dense(1024, activation="relu", name="head")(pooled)
    return with_softmax_head(image, vector, dropout=0.3)


inception_cbam = partial(inception_dense, attention=True)


def _body(
    image: KerasTensor, weights: Tensors, blocks: int = 11, attention: bool = False
) -> KerasTensor:
    stem = partial(_convolve, weights, "Conv2d_")
    x = layers.Rescaling(1 / 127.5, -1)(image)
    x = stem(stem(x, "1a_3x3", stride=2), "2a_3x3", padding="valid")
    x = layers.MaxPooling2D(3, 2)(stem(x, "2b_3x3"))
    x = layers.MaxPooling2D(3, 2)(stem(stem(x, "3b_1x1"), "4a_3x3", padding="valid"))
    for index, (name, branches) in enumerate(_BLOCKS[:blocks]):
        convolve = partial(_convolve, weights, f"Mixed_{name}.branch")
        x = layers.Concatenate(name=f"mixed{index}")(branches(convolve, x))
        if attention and index < 10:
            x = cbam(x, name=f"cbam{index}")
    return named(x, LAST_CONVOLUTION)


def _convolve(
    weights: Tensors,
    block: str,
    x: KerasTensor,
    *names: str,
    stride: int = 1,
    padding: str = "same",
) -> KerasTensor:
    for name in names:
        kernel, bias = folded(weights, f"{block}{name}.conv", f"{block}{name}.bn", epsilon=1e-3)
        layer = layers.Conv2D(
            len(bias), kernel.shape[:2], stride, padding if stride == 1 else "valid",
            activation="relu", kernel_initializer="zeros",
        )  # fmt: skip
        x = loaded(layer, x, kernel, bias)
    return x


def _pooled(convolve: Convolve, x: KerasTensor) -> KerasTensor:
    # PyTorch counts the zero padding in the average; Keras's own padding would not.
    return convolve(layers.AveragePooling2D(3, 1)(layers.ZeroPadding2D(1)(x)), "_pool")


def _numbered(name: str, count: int) -> list[str]:
    return [f"{name}_{number}" for number in range(1, count + 1)]


def _grid35(convolve: Convolve, x: KerasTensor) -> list[KerasTensor]:
    chains = ["1x1"], _numbered("5x5", 2), _numbered("3x3dbl", 3)
    return [*(convolve(x, *chain) for chain in chains), _pooled(convolve, x)]


def _to_grid17(convolve: Convolve, x: KerasTensor) -> list[KerasTensor]:
    double = convolve(convolve(x, *_numbered("3x3dbl", 2)), "3x3dbl_3", stride=2)
    return [convolve(x, "3x3", stride=2), double, layers.MaxPooling2D(3, 2)(x)]


def _grid17(convolve: Convolve, x: KerasTensor) -> list[KerasTensor]:
    chains = ["1x1"], _numbered("7x7", 3), _numbered("7x7dbl", 5)
    return [*(convolve(x, *chain) for chain in chains), _pooled(convolve, x)]


def _to_grid8(convolve: Convolve, x: KerasTensor) -> list[KerasTensor]:
    short = convolve(convolve(x, "3x3_1"), "3x3_2", stride=2)
    long = convolve(convolve(x, *_numbered("7x7x3", 3)), "7x7x3_4", stride=2)
    return [short, long, layers.MaxPooling2D(3, 2)(x)]


def _grid8(convolve: Convolve, x: KerasTensor) -> list[KerasTensor]:
    single, double = convolve(x, "3x3_1"), convolve(x, *_numbered("3x3dbl", 2))
    return [
        convolve(x, "1x1"),
        *(convolve(single, f"3x3_2{half}") for half in "ab"),
        *(convolve(double, f"3x3dbl_3{half}") for half in "ab"),
        _pooled(convolve, x),
    ]


_BLOCKS = [
    *((name, _grid35) for name in ("5b", "5c", "5d")),
    ("6a", _to_grid17),
    *((name, _grid17) for name in ("6b", "6c", "6d", "6e")),
    ("7a", _to_grid8),
    *((name, _grid8) for name in ("7b", "7c")),
]
