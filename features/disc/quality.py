"""Whether a disc is lit and sharp enough to judge."""

import cv2
import numpy as np

from cdr.errors import MeasurementError
from cdr.window import Window

SIZE = 96
LEAST_PIXELS = 20
DARKEST = 30
CUT_OFF = 0.28
WASHED_OUT = 0.6
LEAST_SHARPNESS = 0.15


def check_quality(image: np.ndarray, disc: Window) -> None:
    if min(disc.width, disc.height) < LEAST_PIXELS:
        raise MeasurementError("the disc is too few pixels across to judge")
    view = disc.grown(1.2).crop(image, SIZE, extend=True)
    if np.percentile(view.max(axis=2), 90) < DARKEST:
        raise MeasurementError("too dark to judge")
    if _share_cut_off(view) > CUT_OFF:
        raise MeasurementError("the disc is cut off by the edge of the picture")
    if (view.min(axis=2) > 245).mean() > WASHED_OUT:
        raise MeasurementError("too bright to judge")
    if sharpness(view) < LEAST_SHARPNESS:
        raise MeasurementError("too blurred to judge")


def _share_cut_off(view: np.ndarray) -> float:
    """The share of a ring around the disc that lies in the field's black border."""
    light = view.max(axis=2)
    ring = SIZE / 2 + 0.47 * SIZE * np.exp(1j * np.linspace(0, 2 * np.pi, 72, endpoint=False))
    return float(np.mean(light[ring.imag.astype(int), ring.real.astype(int)] < 0.1 * light.max()))


def sharpness(view: np.ndarray) -> float:
    """Detail at the width of small vessels, over detail at the width of the cup.

    Each is a median, which the field's black edge cannot sway, and their ratio ignores exposure.
    """
    green = view[..., 1].astype(np.float32)
    blurs = [cv2.GaussianBlur(green, (0, 0), sigma) for sigma in (0.8, 1.6, 3.2, 6.4)]
    fine, coarse = (np.median(np.abs(blurs[i] - blurs[i + 1])) for i in (0, 2))
    return float(fine / (coarse + 1e-3))
