"""What the two disc networks are shown, alike in training and in use."""

import cv2
import numpy as np

# A disc is at least a ninth of the field, so at this side its crop fills the largest network.
MIN_SIDE = 1200
# What `retrain` trains at. A bundle states its own sizes.
LOCATOR_SIZE = 128
SEGMENTER_SIZE = 160
# The segmenter's window, in disc diameters. Tight disc crops have little more to give.
MARGIN = 1.6


def standardised(view: np.ndarray) -> np.ndarray:
    """Bring each channel to mean 0 and spread 1, which removes most of a camera's colour.

    The statistics come from the middle of the view, so that borders and padding do not count.
    """
    edge = len(view) // 6
    mean, spread = (figure.ravel() for figure in cv2.meanStdDev(view[edge:-edge, edge:-edge]))
    spread = spread + 0.2 * spread.mean() + 0.5  # or a saturated channel would become noise
    curve = np.clip((np.arange(256)[:, None] - mean) / spread, -4, 4).astype(np.float32)
    return cv2.LUT(view, curve[None])
