"""Whether a disc is lit and sharp enough to judge."""

from dataclasses import dataclass

import cv2
import numpy as np

from cdr.errors import MeasurementError
from cdr.window import Window

SIZE = 96


@dataclass(frozen=True)
class Thresholds:
    """A bundle's limits for a gradable photograph."""

    min_location_confidence: float
    min_outline_confidence: float
    min_disc_pixels: int
    min_brightness: int
    max_cut_off: float
    max_washed_out: float
    min_sharpness: float
    max_out_of_distribution: float


def check_quality(image: np.ndarray, disc: Window, thresholds: Thresholds) -> None:
    """Raise `MeasurementError`, with the reason, unless the disc can be graded."""
    if min(disc.width, disc.height) < thresholds.min_disc_pixels:
        raise MeasurementError("the disc is too few pixels across to judge")
    view = disc.grown(1.2).crop(image, SIZE, extend=True)
    if np.percentile(view.max(axis=2), 90) < thresholds.min_brightness:
        raise MeasurementError("too dark to judge")
    if _share_cut_off(view) > thresholds.max_cut_off:
        raise MeasurementError("the disc is cut off by the edge of the picture")
    if (view.min(axis=2) > 245).mean() > thresholds.max_washed_out:
        raise MeasurementError("too bright to judge")
    if sharpness(view) < thresholds.min_sharpness:
        raise MeasurementError("too blurred to judge")


def _share_cut_off(view: np.ndarray) -> float:
    """The share of a ring around the disc that lies in the field's black border."""
    light = view.max(axis=2)
    ring = SIZE / 2 + 0.47 * SIZE * np.exp(1j * np.linspace(0, 2 * np.pi, 72, endpoint=False))
    return float(np.mean(light[ring.imag.astype(int), ring.real.astype(int)] < 0.1 * light.max()))


def sharpness(view: np.ndarray) -> float:
    """Return detail at the width of small vessels, over detail at the width of the cup.

    Each is a median, which the field's black edge cannot sway, and their ratio ignores exposure.
    """
    green = view[..., 1].astype(np.float32)
    blurs = [cv2.GaussianBlur(green, (0, 0), sigma) for sigma in (0.8, 1.6, 3.2, 6.4)]
    fine, coarse = (np.median(np.abs(blurs[i] - blurs[i + 1])) for i in (0, 2))
    return float(fine / (coarse + 1e-3))
