"""Drawing heat maps, and measuring where their heat lies."""

import cv2
import numpy as np


def heat_layer(heat: np.ndarray, size: int, full: float | None = None) -> np.ndarray:
    """An RGBA picture, clear where there is no heat, and brightest at `full` or the maximum."""
    smooth = cv2.resize(heat.astype(np.float32), (size, size), interpolation=cv2.INTER_CUBIC)
    strength = np.clip(smooth / (full or max(float(smooth.max()), 1e-12)), 0, 1)
    colours = cv2.applyColorMap((strength * 255).astype(np.uint8), cv2.COLORMAP_VIRIDIS)
    return np.dstack([colours[..., ::-1], (np.sqrt(strength) * 150).astype(np.uint8)])


def with_heat(picture: np.ndarray, heat: np.ndarray) -> np.ndarray:
    layer = heat_layer(heat, len(picture))
    alpha = layer[..., 3:] / 255
    return (picture * (1 - alpha) + layer[..., :3] * alpha).astype(np.uint8)


def share_within(heat: np.ndarray, region: np.ndarray) -> float:
    spread = cv2.resize(heat.astype(np.float32), region.shape[::-1], interpolation=cv2.INTER_LINEAR)
    total = float(spread.sum())
    return float(spread[region].sum()) / total if total else float("nan")
