"""The patches of the wide view that the appearance network sees: those in a circle."""

import numpy as np

from features.disc.views import WIDE_SIZE

GRID = WIDE_SIZE // 14
_RADIUS = np.hypot(*(np.indices((GRID, GRID)).reshape(2, -1) - (GRID - 1) / 2))
# From the centre outwards, so the disc's patches come first.
PATCHES = np.argsort(_RADIUS, kind="stable")[: np.sum(_RADIUS < GRID / 2)]
ON_DISC = int(np.sum(_RADIUS < 0.3 * GRID))


def rollout(attention: np.ndarray) -> np.ndarray:
    """Return each patch's share in the top's output, given its blocks' attention.

    It follows the attention back through the blocks (Abnar and Zuidema 2020). That tracks the
    size of the score's gradient closely, and needs no backward pass.
    """
    shares = np.full(attention.shape[1], 1 / attention.shape[1], np.float32)
    for block in attention[::-1]:
        shares = (shares + shares @ block) / 2
    return shares[1:]


def as_map(values: np.ndarray) -> np.ndarray:
    """Return one value for each of `PATCHES` as a square, with zeros in its corners."""
    square = np.zeros(GRID * GRID, np.float32)
    square[PATCHES] = values
    return square.reshape(GRID, GRID)
