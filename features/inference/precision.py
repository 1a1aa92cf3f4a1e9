"""The arithmetic that networks run in."""

from functools import cache
from typing import Literal

from features.inference.backend import openvino

Arithmetic = Literal["bfloat16", "float32"]
Precision = Literal["auto", "bfloat16", "float32"]


@cache
def has_bfloat16() -> bool:
    """Tell whether the processor computes in bfloat16. Emulating it is slower than float32."""
    return "BF16" in openvino().Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def resolve(precision: Precision) -> Arithmetic:
    """Return the arithmetic that comes nearest to `precision` on this processor."""
    return "bfloat16" if precision != "float32" and has_bfloat16() else "float32"
