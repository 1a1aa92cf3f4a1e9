"""Weights trained by this project: safetensors files that hold only what training changed."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from features.errors import ExtractorError
from features.storage import atomic

if TYPE_CHECKING:
    import keras

FORMAT = "1"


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
    with atomic(path) as scratch:
        save_file(tensors, scratch, {"format": FORMAT})
        scratch.chmod(0o644)


def load_weights(model: "keras.Model", path: Path) -> "keras.Model":
    weights = model.weights
    try:
        with safe_open(path, "numpy") as file:
            if (file.metadata() or {}).get("format") != FORMAT:
                raise ExtractorError(f"{path} was written by a newer release. Upgrade to read it.")
            for name in file.keys():  # noqa: SIM118 (not a dict)
                weights[int(name)].assign(file.get_tensor(name).astype(np.float32))
    except (OSError, SafetensorError) as error:
        raise ExtractorError(f"The trained network {path} cannot be read: {error}.") from error
    return model
