"""Weights trained by this project: safetensors files that hold only what training changed."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from features.storage import load_tensors, save_tensors

if TYPE_CHECKING:
    import keras

FORMAT = 1


def save_weights(
    model: "keras.Model", path: Path, *, trained: list["keras.Variable"], half: bool = False
) -> None:
    """Tensors are named by their place in `model.weights`."""
    changed = set(map(id, trained))
    tensors = {
        str(index): weight.numpy().astype(np.float16 if half else np.float32)
        for index, weight in enumerate(model.weights)
        if id(weight) in changed
    }
    save_tensors(path, tensors, FORMAT)


def load_weights(model: "keras.Model", path: Path) -> "keras.Model":
    weights = model.weights
    for name, values in load_tensors(path, FORMAT).items():
        weights[int(name)].assign(values.astype(np.float32))
    return model
