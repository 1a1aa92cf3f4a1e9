"""Rewriting a converted network so that bfloat16 loses less, while float32 gives the same.

A retina is smooth: some of InceptionV3's first activations lie near 4 and vary by 0.1, and eight
bits keep little of that. Their usual level is taken off before they are rounded, and the next
convolution's bias puts it back.
"""

import numpy as np
import openvino
from openvino import opset13

PLAIN_RETINA = (160, 80, 40)


def centre_activations(network: openvino.Model) -> None:
    convolutions = [node for node in network.get_ordered_ops() if _can_centre(node)]
    if not convolutions:
        return
    probe = openvino.Model([node.input_value(0) for node in convolutions], network.get_parameters())
    compiled = openvino.Core().compile_model(probe, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    usual = compiled(np.full(tuple(network.input().shape), PLAIN_RETINA, np.float32))
    for node, activations in zip(convolutions, usual.values(), strict=True):
        level = activations.mean(axis=(2, 3), keepdims=True)
        kernel = node.input_value(1).get_node().get_data()
        taken_off = (kernel * level).sum(axis=(1, 2, 3)).reshape(1, -1, 1, 1)
        (reader,) = node.output(0).get_target_inputs()
        bias = reader.get_node().input(1)
        restored = bias.get_source_output().get_node().get_data() + taken_off
        bias.replace_source_output(opset13.constant(restored).output(0))
        node.input(0).replace_source_output(opset13.subtract(node.input_value(0), level).output(0))


def _can_centre(node: openvino.Node) -> bool:
    """Padding would not be shifted with the rest. After a ReLU of its own, subtracting is free."""
    if node.get_type_name() != "Convolution":
        return False
    source, readers = node.input_value(0), node.output(0).get_target_inputs()
    return (
        node.get_output_shape(0)[2] < source.shape[2]
        and not any([*node.get_attributes()["pads_begin"], *node.get_attributes()["pads_end"]])
        and source.get_node().get_type_name() == "Relu"
        and len(source.get_target_inputs()) == 1
        and [reader.get_node().get_type_name() for reader in readers] == ["Add"]
    )
