"""Weights trained by this project: safetensors files that hold only what training changed."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import safetensors.numpy

from features.errors import ExtractorError
from features.files import atomic

if TYPE_CHECKING:
    import keras

FORMAT = 1


def save_weights(
    model: "keras.Model", path: Path, *, trained: list["keras.Variable"], half: bool = False
) -> None:
    """Save the `trained` weights, each named by its position in `model.weights`."""
    changed = set(map(id, trained))
    tensors = {
        str(index): weight.numpy().astype(np.float16 if half else np.float32)
        for index, weight in enumerate(model.weights)
        if id(weight) in changed
    }
    save_tensors(path, tensors, FORMAT)


def load_weights(model: "keras.Model", path: Path) -> "keras.Model":
    """Give `model` the weights that `save_weights` wrote, and return it."""
    weights = model.weights
    for name, values in load_tensors(path, FORMAT).items():
        weights[int(name)].assign(values.astype(np.float32))
    return model


def save_tensors(path: Path, tensors: dict[str, np.ndarray], version: int) -> None:
    """Write named arrays, with the version of their format."""
    with atomic(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(tensors, {"format": str(version)}))


def load_tensors(path: Path, version: int) -> dict[str, np.ndarray]:
    """Read what `save_tensors` wrote in this version of its format."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            if (file.metadata() or {}).get("format") != str(version):
                raise ExtractorError(f"{path} was written by a newer release. Upgrade to read it.")
            return {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (no dict)
    except (OSError, safetensors.SafetensorError) as error:
        raise ExtractorError(f"The weights in {path} cannot be read: {error}.") from error
