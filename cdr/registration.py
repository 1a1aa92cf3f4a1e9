"""Laying one close-up of a disc onto another by its vessels, so that the two can be flickered."""

import cv2
import numpy as np

from cdr.errors import MeasurementError
from cdr.window import resize

SIZE = 128
START_ANGLES = (0, -10, 10)  # a head tilts between visits
MIN_CORRELATION = 0.6


def register(moving: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """Return `moving` as it lies on `fixed`. Both are square RGB close-ups of one size.

    Raises `MeasurementError` if their vessels do not match, as those of two different eyes do not.
    """
    best, warp = max(
        (_aligned(moving, fixed, angle) for angle in START_ANGLES), key=lambda found: found[0]
    )
    if best < MIN_CORRELATION:
        raise MeasurementError("the vessels of the two discs do not match")
    zoom = len(fixed) / SIZE
    warp[:, 2] = warp[:, 2] * zoom + (zoom - 1) / 2 * (1 - warp[:, :2].sum(axis=1))
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(moving, warp, fixed.shape[1::-1], flags=flags)


def _aligned(moving: np.ndarray, fixed: np.ndarray, angle: float) -> tuple[float, np.ndarray]:
    """Coarse vessels first, which draw it near, then fine ones, which settle it."""
    warp: np.ndarray = cv2.getRotationMatrix2D((SIZE / 2, SIZE / 2), angle, 1).astype(np.float32)
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 25, 1e-3)
    everywhere = np.ones((SIZE, SIZE), np.uint8)
    try:
        for sigma, motion in (2.5, cv2.MOTION_EUCLIDEAN), (1.2, cv2.MOTION_AFFINE):
            one, other = _vessels(fixed, sigma), _vessels(moving, sigma)
            correlation, warp = cv2.findTransformECC(one, other, warp, motion, stop, everywhere, 1)
    except cv2.error:  # they drifted apart
        return 0.0, warp
    return correlation, warp


def _vessels(close_up: np.ndarray, sigma: float) -> np.ndarray:
    """Thin dark lines alone. The cup must have no say, or its growth would be aligned away."""
    green = cv2.GaussianBlur(resize(close_up, SIZE, SIZE)[..., 1].astype(np.float32), (0, 0), 0.8)
    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (13, 13))
    background = cv2.morphologyEx(green, cv2.MORPH_CLOSE, kernel)
    return cv2.GaussianBlur(np.sqrt((background - green) / (background + 10)), (0, 0), sigma)
