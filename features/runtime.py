"""The one inference runtime: Keras networks converted once, kept on disk, run by OpenVINO."""

import sys
import threading
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from filelock import FileLock

from features.storage import atomic, cache_home, digest, file_digest

if TYPE_CHECKING:
    import keras

Precision = Literal["auto", "float32"]
Outputs = dict[str, np.ndarray]

_loaded: dict[tuple[str, str], "Runner"] = {}
_loading = threading.Lock()


@cache
def cores() -> int:
    from joblib import cpu_count  # knows of containers' limits

    return cpu_count()


@cache
def has_bfloat16() -> bool:
    """Whether the processor computes in bfloat16 itself; emulating it is slower than float32."""
    return "BF16" in _openvino().Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def runner(key: str, build: Callable[[], "keras.Model"], precision: Precision = "auto") -> "Runner":
    """The network named `key`, loaded once a process. `build` runs once a machine."""
    with _loading:
        if (key, precision) not in _loaded:
            _loaded[key, precision] = Runner(_converted(key, build), precision)
        return _loaded[key, precision]


class Runner:
    """Runs a network on one image. Each thread that calls it gets a core to itself."""

    def __init__(self, path: Path, precision: Precision = "auto") -> None:
        settings = {
            "NUM_STREAMS": cores(),
            "ENABLE_CPU_PINNING": False,
            # Named outright, because the default on Arm is float16.
            "INFERENCE_PRECISION_HINT": "bf16" if precision == "auto" and has_bfloat16() else "f32",
        }
        self._compiled = _openvino().Core().compile_model(str(path), "CPU", settings)
        self._names = [output.any_name for output in self._compiled.outputs]
        self._thread = threading.local()
        # OpenVINO's bindings set themselves up in the first call, and deadlock if two threads
        # make it at once.
        self(np.zeros(tuple(self._compiled.input().shape)[1:]))

    def __call__(self, image: np.ndarray) -> Outputs:
        if not hasattr(self._thread, "request"):
            self._thread.request = self._compiled.create_infer_request()
        results = self._thread.request.infer(image[None].astype(np.float32), share_inputs=True)
        return {name: results[index][0] for index, name in enumerate(self._names)}


def _converted(key: str, build: Callable[[], "keras.Model"]) -> Path:
    path = cache_home() / "networks" / f"{key}-{toolchain()}.xml"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                _save(_convert(build()), path)
    return path


@cache
def toolchain() -> str:
    """Changes with OpenVINO and with any network's code, either of which may move last digits."""
    here = Path(__file__).parent
    sources = [*sorted(here.glob("networks/*.py")), here / "rounding.py"]
    return digest(version("openvino"), [file_digest(source) for source in sources])[:8]


def _save(model: Any, path: Path) -> None:
    # The graph lands last: where it exists, so do its weights.
    with atomic(path) as graph, atomic(path.with_suffix(".bin")) as weights:
        _openvino().serialize(model, graph, weights)


def _convert(model: "keras.Model") -> Any:
    import tensorflow as tf

    one_image = tf.TensorSpec((1, *model.input.shape[1:]))
    graph = tf.function(lambda x: model(x, training=False), autograph=False)
    converted = _openvino().convert_model(graph.get_concrete_function(one_image))
    for output in converted.outputs:
        output.set_names(output.names & set(model.output))
    from features.rounding import spare_from_rounding  # imports OpenVINO, so after `_openvino`

    spare_from_rounding(converted)
    return converted


def _openvino() -> ModuleType:
    # OpenVINO reports its use on import unless its telemetry package is missing.
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    import openvino

    return openvino
