"""Importing OpenVINO: late, since it is slow to import, and without its telemetry."""

import sys
from types import ModuleType


def openvino() -> ModuleType:
    """Return the `openvino` module."""
    # OpenVINO reports its use on import unless its telemetry package is missing.
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    import openvino

    return openvino
