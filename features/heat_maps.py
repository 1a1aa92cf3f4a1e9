"""Drawing heat maps, and measuring where their heat lies."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np


def in_place(heat: np.ndarray, stride: int | None, size: int) -> np.ndarray:
    """Return a map in the pixels of its picture, where its cells lie `stride` apart.

    Without padding, a network's last map covers only the middle. Stretched over all of the
    picture, it would move the heat outwards, and off the disc.
    """
    step = stride or size / len(heat)
    first = (size - 1 - step * (len(heat) - 1)) / 2
    matrix = np.array([[step, 0, first], [0, step, first]])
    return cv2.warpAffine(heat.astype(np.float32), matrix, (size, size))


def heat_layer(heat: np.ndarray, size: int, full: float) -> np.ndarray:
    """An RGBA picture, clear where there is no heat, and brightest at `full`."""
    smooth = cv2.resize(heat.astype(np.float32), (size, size), interpolation=cv2.INTER_CUBIC)
    strength = np.clip(smooth / full, 0, 1)
    colours = cv2.applyColorMap((strength * 255).astype(np.uint8), cv2.COLORMAP_VIRIDIS)
    return np.dstack([colours[..., ::-1], (np.sqrt(strength) * 150).astype(np.uint8)])


def with_heat(pictures: Sequence[np.ndarray], heats: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
    """All on one scale, or a normal eye's trace of heat would look like a finding."""
    full = max(float(heat.max()) for heat in heats) or 1.0
    for picture, heat in zip(pictures, heats, strict=True):
        layer = heat_layer(heat, len(picture), full)
        alpha = layer[..., 3:] / 255
        yield (picture * (1 - alpha) + layer[..., :3] * alpha).astype(np.uint8)


def share_within(heat: np.ndarray, region: np.ndarray) -> float:
    """Return the share of a map's heat that lies in `region`, or NaN if it has none."""
    spread = cv2.resize(heat.astype(np.float32), region.shape[::-1], interpolation=cv2.INTER_LINEAR)
    total = float(spread.sum())
    return float(spread[region].sum()) / total if total else float("nan")
