"""Keras networks converted for OpenVINO, once a machine."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from features.files import atomic, digest, file_digest
from features.inference.backend import openvino
from features.resources import cache_home

if TYPE_CHECKING:
    import keras

VERSION = 1  # raise it when a change to the conversion moves any output


@cache
def runtime_version() -> str:
    """Return a key that changes with whatever may move a converted network's last digits."""
    return digest(VERSION, version("openvino"))[:8]


def converted(key: str, make: Callable[[], Any]) -> Path:
    """Return the file of the graph named `key`. It is made anew if it is missing or damaged."""
    path = cache_home() / "networks" / f"{key}-{runtime_version()}.xml"
    if not _is_whole(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not _is_whole(path):
                _save(make(), path)
    return path


def convert(model: "keras.Model") -> Any:
    """Return `model` as an OpenVINO graph that takes one image, and suits bfloat16."""
    network = as_graph(model)
    from features.inference.rounding import spare_from_rounding  # only after `openvino()`

    spare_from_rounding(network)
    return network


def as_graph(model: "keras.Model") -> Any:
    """Return `model` as an OpenVINO graph that takes one image."""
    import tensorflow as tf

    one_image = tf.TensorSpec((1, *model.input.shape[1:]))
    graph = tf.function(lambda x: model(x, training=False), autograph=False)
    network = openvino().convert_model(graph.get_concrete_function(one_image))
    for output in network.outputs:
        output.set_names(output.names & set(model.output))
    return network


def _save(network: Any, path: Path) -> None:
    with atomic(path) as graph, atomic(path.with_suffix(".bin")) as weights:
        openvino().serialize(network, graph, weights)
    with atomic(path.with_suffix(".checksum")) as scratch:
        scratch.write_bytes(_checksum(path))


def _is_whole(path: Path) -> bool:
    """OpenVINO runs damaged weights without complaint, and every answer is then wrong."""
    with suppress(FileNotFoundError):
        return path.with_suffix(".checksum").read_bytes() == _checksum(path)
    return False


def _checksum(path: Path) -> bytes:
    return digest(file_digest(path), file_digest(path.with_suffix(".bin"))).encode()
