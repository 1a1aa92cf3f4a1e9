"""Deep features of a disc-normalised crop: DINOv2's tokens, pooled by part of the nerve head."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from features.disc.views import MARGIN, standardised
from features.files import digest
from features.inference.precision import Precision
from features.inference.runtime import load_network
from features.networks.pretrained import DINOV2_SMALL

if TYPE_CHECKING:
    import keras

SIZE = 168
BLOCKS = (6, 8)
LAYERS = (*(f"block{block}" for block in BLOCKS), "last")
# Every camera's picture is given the same fundus-like colour and contrast.
COLOUR, CONTRAST = np.array([150, 110, 90], np.float32), 45


def embedder(size: int = SIZE, precision: Precision = "auto") -> Callable[[np.ndarray], np.ndarray]:
    """Return a function from a view of `size` to features by layer, region and channel."""

    def build() -> "keras.Model":
        from features.networks.dinov2 import dinov2_layers

        return dinov2_layers(DINOV2_SMALL.load(), size, BLOCKS)

    network = load_network(
        digest("appearance", size, BLOCKS, DINOV2_SMALL.sha256), build, precision
    )
    regions = _regions(size // 14)

    def embed(view: np.ndarray) -> np.ndarray:
        tokens = network(standardised(view) * CONTRAST + COLOUR)
        return np.stack([np.einsum("rt,tc->rc", regions, tokens[layer]) for layer in LAYERS])

    return embed


def _regions(grid: int) -> np.ndarray:
    """Weights over tokens: the class token, the cup, the poles, the sides, the surroundings."""
    down, across = (np.mgrid[:grid, :grid].reshape(2, -1) - (grid - 1) / 2) * 2 * MARGIN / grid
    radius, upright = np.hypot(down, across), np.abs(down) > np.abs(across)
    rim = (radius >= 0.55) & (radius < 1.05)
    patches = np.stack([radius < 0.55, rim & upright, rim & ~upright, radius >= 1.05])
    weights = np.zeros((5, 1 + grid * grid), np.float32)
    weights[0, 0], weights[1:, 1:] = 1, patches / patches.sum(axis=1, keepdims=True)
    return weights
