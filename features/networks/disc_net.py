"""A small U-Net on ResNet-18. One copy finds the disc, and another outlines disc and cup."""

from pathlib import Path

import keras
import numpy as np
from keras import KerasTensor, layers

from features.networks.parts import LAST_CONVOLUTION, pixels
from features.networks.pretrained import RESNET_18, Tensors
from features.networks.resnet import stages
from features.networks.serialization import load_weights


def disc_net(size: int, *, pretrained: bool = True) -> keras.Model:
    """From a standardised picture to maps a quarter of its size, and one score for all of it.

    "maps" holds the logits of disc and cup. "logits" is the mean of "evidence", so that map shows
    exactly where the score comes from.
    """
    image = pixels(size)
    fine, middle, coarse = stages(image, RESNET_18.load() if pretrained else _blank(), 3)
    x = _merge(_merge(layers.Conv2D(64, 1, name="new_top")(coarse), middle, 1), fine, 2)
    maps = layers.Conv2D(2, 3, padding="same", name="new_maps")(x)

    hidden = layers.Conv2D(128, 3, padding="same", activation="relu", name="new_hidden")(coarse)
    hidden = layers.Identity(name=LAST_CONVOLUTION)(hidden)
    evidence = layers.Conv2D(1, 1, kernel_initializer="zeros", name="new_evidence")(hidden)
    logits = layers.GlobalAveragePooling2D()(evidence)
    return keras.Model(image, {"maps": maps, "evidence": evidence, "logits": logits})


def trained_disc_net(weights: Path, size: int) -> keras.Model:
    """Return the network with the weights that training saved."""
    return load_weights(disc_net(size, pretrained=False), weights)


def _merge(deep: KerasTensor, shallow: KerasTensor, level: int) -> KerasTensor:
    enlarged = layers.UpSampling2D()(deep)
    x = layers.Add()([enlarged, layers.Conv2D(64, 1, name=f"new_skip{level}")(shallow)])
    return layers.Conv2D(64, 3, padding="same", activation="relu", name=f"new_merge{level}")(x)


def _blank() -> Tensors:
    """ResNet-18's shapes, so that a network about to get trained weights downloads nothing."""
    shapes = {("conv1", "bn1"): (64, 3, 7, 7)}
    for stage, (before, width) in enumerate([(64, 64), (64, 128), (128, 256)], start=1):
        for block, n in (0, 1), (0, 2), (1, 1), (1, 2):
            name, inputs = f"layer{stage}.{block}", before if (block, n) == (0, 1) else width
            shapes[f"{name}.conv{n}", f"{name}.bn{n}"] = (width, inputs, 3, 3)
        if before != width:
            name = f"layer{stage}.0.downsample"
            shapes[f"{name}.0", f"{name}.1"] = (width, before, 1, 1)
    blank: Tensors = {}
    for (convolution, norm), shape in shapes.items():
        blank[f"{convolution}.weight"] = np.zeros(shape)
        for part in ("weight", "bias", "running_mean", "running_var"):
            blank[f"{norm}.{part}"] = np.ones(shape[0])
    return blank
