"""Rewriting a converted network so that bfloat16 loses less, while float32 gives the same.

A retina is smooth: some of InceptionV3's first activations lie near 4 and vary by 0.1, and eight
bits keep little of that. The two rewrites cut its features' error to about a third.
"""

import numpy as np
import openvino
from openvino import opset13

PLAIN_RETINA = (160, 80, 40)
NO_LIMIT = 1e30


def spare_from_rounding(network: openvino.Model) -> None:
    """Centre the inputs of unpadded convolutions, and keep all biases exact, in place."""
    convolutions = [node for node in network.get_ordered_ops() if _is_biased_convolution(node)]
    centred = [node for node in convolutions if _can_centre(node)]
    if not centred:  # our other networks gain nothing from exact biases alone
        return
    for node, level in zip(centred, _usual_inputs(network, centred), strict=True):
        _centre(node, level)
    for node in convolutions:
        # OpenVINO rounds a bias that follows its convolution directly, and no other addition.
        _reader(node).input(0).replace_source_output(
            opset13.clamp(node, -NO_LIMIT, NO_LIMIT).output(0)
        )


def _centre(convolution: openvino.Node, level: np.ndarray) -> None:
    """Take `level` off the input before it is rounded, and put it back through the bias."""
    kernel = convolution.input_value(1).get_node().get_data()
    bias = _reader(convolution).input(1)
    taken_off = (kernel * level).sum(axis=(1, 2, 3)).reshape(1, -1, 1, 1)
    restored = bias.get_source_output().get_node().get_data() + taken_off
    bias.replace_source_output(opset13.constant(restored).output(0))
    shifted = opset13.subtract(convolution.input_value(0), level)
    convolution.input(0).replace_source_output(shifted.output(0))


def _usual_inputs(network: openvino.Model, nodes: list[openvino.Node]) -> list[np.ndarray]:
    probe = openvino.Model([node.input_value(0) for node in nodes], network.get_parameters())
    compiled = openvino.Core().compile_model(probe, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    inputs = compiled(np.full(tuple(network.input().shape), PLAIN_RETINA, np.float32))
    return [activations.mean(axis=(2, 3), keepdims=True) for activations in inputs.values()]


def _is_biased_convolution(node: openvino.Node) -> bool:
    if node.get_type_name() != "Convolution" or _reader(node).get_type_name() != "Add":
        return False
    return bool(_reader(node).input_value(1).get_node().get_type_name() == "Constant")


def _can_centre(convolution: openvino.Node) -> bool:
    """Padding would not be shifted with the rest. After a ReLU of its own, subtracting is free."""
    source, settings = convolution.input_value(0), convolution.get_attributes()
    return (
        convolution.get_output_shape(0)[2] < source.shape[2]
        and not any([*settings["pads_begin"], *settings["pads_end"]])
        and source.get_node().get_type_name() == "Relu"
        and len(source.get_target_inputs()) == 1
    )


def _reader(node: openvino.Node) -> openvino.Node:
    return next(iter(node.output(0).get_target_inputs())).get_node()
