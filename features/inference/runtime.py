"""The one inference runtime: Keras defines and trains a network, and OpenVINO runs it."""

import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from features.errors import ExtractorError
from features.inference.backend import openvino
from features.inference.conversion import as_graph, convert, converted
from features.inference.packing import unpack
from features.inference.precision import Arithmetic, Precision, resolve
from features.resources import cores, load_once

if TYPE_CHECKING:
    import keras

Outputs = dict[str, np.ndarray]


class Network:
    """A compiled network. Each thread that calls it gets a core to itself.

    Attributes
    ----------
    shape : tuple of int
        The shape of the image that it takes.
    """

    def __init__(self, model: Path | Any, arithmetic: Arithmetic) -> None:
        settings = {
            "NUM_STREAMS": cores(),
            "ENABLE_CPU_PINNING": False,
            # Named outright, because the default on Arm is float16.
            "INFERENCE_PRECISION_HINT": "bf16" if arithmetic == "bfloat16" else "f32",
        }
        self._compiled = openvino().Core().compile_model(model, "CPU", settings)
        self._names = [output.any_name for output in self._compiled.outputs]
        self._thread = threading.local()
        self.shape: tuple[int, ...] = tuple(self._compiled.input().shape)[1:]
        # OpenVINO's bindings set themselves up in the first call, and deadlock if two threads
        # make it at once.
        self(np.zeros(self.shape))

    @property
    def size(self) -> int:
        """The side of the square image that it takes."""
        return self.shape[1]

    def __call__(self, image: np.ndarray) -> Outputs:
        """Return the network's outputs for one image, by name."""
        if not hasattr(self._thread, "request"):
            self._thread.request = self._compiled.create_infer_request()
        results = self._thread.request.infer(image[None].astype(np.float32, "C"), share_inputs=True)
        return {name: results[index][0] for index, name in enumerate(self._names)}


def load_network(
    key: str, build: Callable[[], "keras.Model"], precision: Precision = "auto"
) -> Network:
    """Return the network named `key`, loaded once a process. `build` runs once a machine."""
    return _load(key, lambda: converted(key, lambda: convert(build())), precision)


def load_int8(
    key: str,
    build: Callable[[], "keras.Model"],
    pictures: Iterable[np.ndarray],
    precision: Precision = "auto",
) -> Network:
    """Return the same with its convolutions in int8, for the ranges that `pictures` reach."""

    def make() -> Any:
        network = as_graph(build())
        from features.inference.quantisation import quantise  # only after `openvino()`

        quantise(network, pictures)
        return network

    return _load(key, lambda: converted(key, make), precision)


def load_packed(key: str, path: Path, precision: Precision = "auto") -> Network:
    """Return the network named `key`, loaded once a process from the file that `pack` wrote."""
    return _load(key, lambda: unpack(path), precision)


def _load(key: str, graph: Callable[[], Any], precision: Precision) -> Network:
    arithmetic = resolve(precision)
    if precision not in ("auto", arithmetic):
        raise ExtractorError(
            f"A processor that takes part cannot compute in {precision}. Give --precision float32."
        )
    return load_once((key, arithmetic), lambda: Network(graph(), arithmetic))
