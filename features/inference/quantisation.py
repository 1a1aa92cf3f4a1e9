"""Rewriting a converted network so that its convolutions compute in 8-bit integers."""

from collections.abc import Iterable

import numpy as np
import openvino
from openvino import opset13

from features.inference.graphs import add_to_bias, biased_convolutions, kernel_of, probe

INPUT_STEPS, WEIGHT_STEPS = 255, 127
FEWEST_CHANNELS = 16  # narrower layers, the first among them, lose most and cost least


def quantise(network: openvino.Model, pictures: Iterable[np.ndarray]) -> None:
    """Round weights and inputs in place, to the ranges that `pictures` reach."""
    nodes = [n for n in biased_convolutions(network) if kernel_of(n).shape[1] >= FEWEST_CHANNELS]
    reductions = opset13.reduce_min, opset13.reduce_mean, opset13.reduce_max
    places = [by(n.input_value(0), [2, 3], True).output(0) for n in nodes for by in reductions]
    seen = iter(zip(*map(probe(network, places), pictures), strict=True))
    rounded: dict[openvino.Output, openvino.Output] = {}
    for node, lowest, means, highest in zip(nodes, seen, seen, seen, strict=True):
        if np.min(lowest) < 0 or not (top := np.max(highest)):
            continue
        if (source := node.input_value(0)) not in rounded:
            rounded[source] = _rounded_input(source, top)
        node.input(0).replace_source_output(rounded[source])
        _round_weights(node, np.mean(means, axis=0))


def _rounded_input(source: openvino.Output, top: float) -> openvino.Output:
    limits = np.float32(0), np.float32(top)
    return opset13.fake_quantize(source, *limits, *limits, INPUT_STEPS + 1).output(0)


def _round_weights(convolution: openvino.Node, level: np.ndarray) -> None:
    """The bias makes up for what rounding does to the usual input (Nagel et al. 2019).

    That matters on a smooth retina, where an activation's level is many times its spread.
    """
    kernel = kernel_of(convolution)
    step = np.abs(kernel).max(axis=(1, 2, 3), keepdims=True).clip(1e-12) / WEIGHT_STEPS
    steps = np.round(kernel / step)
    add_to_bias(convolution, kernel - steps * step, level)
    # OpenVINO knows integer weights by this pattern.
    whole = opset13.convert(opset13.constant(steps.astype(np.int8)), "f32")
    convolution.input(1).replace_source_output(opset13.multiply(whole, step).output(0))
