"""Pixels to vectors, masks and heat maps."""

import os

# Read once, when these libraries are first imported. A user's own values win.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("KERAS_BACKEND", "tensorflow")  # whatever keras.json says
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
