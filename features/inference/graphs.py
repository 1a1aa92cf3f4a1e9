"""Finding and changing the convolutions of an OpenVINO graph."""

from collections.abc import Callable

import numpy as np
import openvino
from openvino import opset13


def biased_convolutions(network: openvino.Model) -> list[openvino.Node]:
    """Return the convolutions that a constant is added to, from first to last."""
    return [
        node
        for node in network.get_ordered_ops()
        if node.get_type_name() == "Convolution"
        and reader(node).get_type_name() == "Add"
        and reader(node).input_value(1).get_node().get_type_name() == "Constant"
    ]


def kernel_of(convolution: openvino.Node) -> np.ndarray:
    """Return the weights by output channel, input channel, row and column."""
    return convolution.input_value(1).get_node().get_data()


def add_to_bias(convolution: openvino.Node, kernel: np.ndarray, level: np.ndarray) -> None:
    """Add what `kernel` makes of an even picture, whose channels lie at `level`."""
    bias = reader(convolution).input(1)
    extra = (kernel * level).sum(axis=(1, 2, 3), dtype=np.float32).reshape(1, -1, 1, 1)
    total = bias.get_source_output().get_node().get_data() + extra
    bias.replace_source_output(opset13.constant(total).output(0))


def probe(
    network: openvino.Model, places: list[openvino.Output]
) -> Callable[[np.ndarray], list[np.ndarray]]:
    """Return a function from a picture to the values at these places, in float32."""
    model = openvino.Model(places, network.get_parameters())
    compiled = openvino.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return lambda picture: list(compiled(picture[None].astype(np.float32)).values())


def reader(node: openvino.Node) -> openvino.Node:
    """Return the node that takes this one's output."""
    return next(iter(node.output(0).get_target_inputs())).get_node()
