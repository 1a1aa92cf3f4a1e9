"""A converted network in one file, which runs without TensorFlow."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from features.inference.backend import openvino
from features.inference.conversion import convert
from features.networks.serialization import load_tensors, save_tensors

if TYPE_CHECKING:
    import keras

FORMAT = 1


def pack(model: "keras.Model", path: Path) -> None:
    """Write OpenVINO's graph of `model`, and its weights in float16, as two arrays of bytes."""
    with tempfile.TemporaryDirectory() as folder:
        graph = Path(folder, "network.xml")
        openvino().save_model(convert(model), graph, compress_to_fp16=True)
        files = {"graph": graph, "weights": graph.with_suffix(".bin")}
        save_tensors(path, {name: np.fromfile(f, np.uint8) for name, f in files.items()}, FORMAT)


def unpack(path: Path) -> Any:
    """Return the OpenVINO graph that `pack` wrote."""
    packed = load_tensors(path, FORMAT)
    return openvino().Core().read_model(packed["graph"].tobytes(), packed["weights"].tobytes())
