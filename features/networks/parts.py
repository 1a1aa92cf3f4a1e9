"""Layers that several networks share."""

import keras
import numpy as np
from keras import KerasTensor, layers

from features.errors import ExtractorError
from features.networks.pretrained import Tensors

IMAGENET_MEAN = np.array([0.485, 0.456, 0.406]) * 255
IMAGENET_STD = np.array([0.229, 0.224, 0.225]) * 255
# Grad-CAM reads the layer of this name.
LAST_CONVOLUTION = "last_convolution"


def pixels(size: int | None) -> KerasTensor:
    """Return a network's input: RGB pixels from 0 to 255.

    Parameters
    ----------
    size : int or None
        The side of the square image, or None for any.

    Examples
    --------
    >>> pixels(64).shape
    (None, 64, 64, 3)
    """
    return keras.Input((size, size, 3), name="pixels")


def imagenet_scaled(x: KerasTensor) -> KerasTensor:
    """Standardise pixels as ImageNet's networks expect them."""
    scale, offset = 1 / IMAGENET_STD, -IMAGENET_MEAN / IMAGENET_STD
    return layers.Rescaling(scale.tolist(), offset.tolist())(x)


def tensor(weights: Tensors, name: str) -> np.ndarray:
    """Return one of the pretrained tensors, or say that these weights are another network's."""
    if name not in weights:
        raise ExtractorError(f"These weights are for another network: they lack {name!r}.")
    return weights[name].astype(np.float32)


def loaded(layer: keras.Layer, x: KerasTensor, *values: np.ndarray) -> KerasTensor:
    """Apply `layer` to `x`, and give it `values` as its weights."""
    output = layer(x)
    layer.set_weights(values)
    return output


def folded(
    weights: Tensors, convolution: str, norm: str, epsilon: float
) -> tuple[np.ndarray, np.ndarray]:
    """Kernel and bias of a PyTorch convolution with its batch norm folded in.

    Small batches of one disease would only spoil ImageNet's statistics, so the norm would stay
    frozen anyway, and folding it saves a pass over every activation.
    """
    variance, mean = tensor(weights, f"{norm}.running_var"), tensor(weights, f"{norm}.running_mean")
    scale = tensor(weights, f"{norm}.weight") / np.sqrt(variance + epsilon)
    kernel = tensor(weights, f"{convolution}.weight").transpose(2, 3, 1, 0) * scale
    return kernel, tensor(weights, f"{norm}.bias") - mean * scale


def named(x: KerasTensor, name: str) -> KerasTensor:
    """Give a point in the network a name by which it can be found."""
    return layers.Identity(name=name)(x)


def with_softmax_head(image: KerasTensor, vector: KerasTensor, dropout: float) -> keras.Model:
    """Finish a trainable extractor.

    Parameters
    ----------
    image : KerasTensor
        The input, from `pixels`.
    vector : KerasTensor
        The features to cache.
    dropout : float
        The share of the features that training drops before the last layer.

    Returns
    -------
    keras.Model
        A model with the outputs "features" and "logits", the two scores before softmax.

    Examples
    --------
    >>> image = pixels(64)
    >>> model = with_softmax_head(image, layers.GlobalAveragePooling2D()(image), dropout=0.1)
    >>> model.output["logits"].shape
    (None, 2)
    """
    logits = layers.Dense(2, name="logits", dtype="float32")(layers.Dropout(dropout)(vector))
    return keras.Model(image, {"features": vector, "logits": logits})
