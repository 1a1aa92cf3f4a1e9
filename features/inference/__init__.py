"""The OpenVINO runtime and its precisions."""
