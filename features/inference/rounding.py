"""Rewriting a converted network so that bfloat16 loses less, while float32 gives the same.

A retina is smooth: some of InceptionV3's first activations lie near 4 and vary by 0.1, and eight
bits keep little of that. The two rewrites cut its features' error to about a third.
"""

import numpy as np
import openvino
from openvino import opset13

from features.inference.graphs import add_to_bias, biased_convolutions, kernel_of, probe, reader

PLAIN_RETINA = (160, 80, 40)
NO_LIMIT = 1e30


def spare_from_rounding(network: openvino.Model) -> None:
    """Centre the inputs of unpadded convolutions, and keep all biases exact, in place."""
    convolutions = biased_convolutions(network)
    centred = [node for node in convolutions if _can_centre(node)]
    if not centred:  # our other networks gain nothing from exact biases alone
        return
    plain = np.full(tuple(network.input().shape)[1:], PLAIN_RETINA)
    usual = probe(network, [node.input_value(0) for node in centred])(plain)
    for node, activations in zip(centred, usual, strict=True):
        _centre(node, activations.mean(axis=(2, 3), keepdims=True))
    for node in convolutions:
        # OpenVINO rounds a bias that follows its convolution directly, and no other addition.
        reader(node).input(0).replace_source_output(
            opset13.clamp(node, -NO_LIMIT, NO_LIMIT).output(0)
        )


def _centre(convolution: openvino.Node, level: np.ndarray) -> None:
    """Take `level` off the input before it is rounded, and put it back through the bias."""
    add_to_bias(convolution, kernel_of(convolution), level)
    shifted = opset13.subtract(convolution.input_value(0), level)
    convolution.input(0).replace_source_output(shifted.output(0))


def _can_centre(convolution: openvino.Node) -> bool:
    """Padding would not be shifted with the rest. After a ReLU of its own, subtracting is free."""
    source, settings = convolution.input_value(0), convolution.get_attributes()
    return (
        convolution.get_output_shape(0)[2] < source.shape[2]
        and not any([*settings["pads_begin"], *settings["pads_end"]])
        and source.get_node().get_type_name() == "Relu"
        and len(source.get_target_inputs()) == 1
    )
