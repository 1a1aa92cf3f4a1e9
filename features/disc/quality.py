"""Whether a disc is whole, lit and sharp enough to grade, and how well it shows."""

from dataclasses import dataclass

import cv2
import numpy as np

from cdr.errors import MeasurementError
from cdr.window import Window

SIZE, MARGIN = 96, 1.2  # the view of the disc, in pixels and in diameters
BLURS = (0.8, 1.6, 3.2, 6.4)  # from the width of a small vessel to that of the cup
RING = 1.06  # just outside the disc, in radii
NARROW = 0.82  # a disc's width over its height
EXCELLENT_CLARITY = 0.8
LEAST_COLOUR = 0.03  # the spread across the main axis of colour, over the spread along it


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
    min_clarity: float
    max_out_of_distribution: float


@dataclass(frozen=True)
class Quality:
    """How well a gradable disc shows.

    Attributes
    ----------
    score : float
        From 0 for a disc that is barely gradable to 1 for an excellent one.
    is_monochrome : bool
        Whether the photograph is grey or red-free, in whatever tint.
    """

    score: float
    is_monochrome: bool


def assess_quality(image: np.ndarray, disc: Window, thresholds: Thresholds) -> Quality:
    """Return the disc's quality, or raise `MeasurementError` with what to mend at the retake."""
    if min(disc.width, disc.height) < thresholds.min_disc_pixels:
        raise MeasurementError("the disc is too few pixels across to judge")
    view = disc.grown(MARGIN).crop(image, SIZE, extend=True)
    if np.percentile(view.max(axis=2), 90) < thresholds.min_brightness:
        raise MeasurementError("too dark to judge")
    if _is_cut_off(image, disc, thresholds.max_cut_off):
        raise MeasurementError("the disc is cut off by the edge of the picture")
    if (view.min(axis=2) > 245).mean() > thresholds.max_washed_out:
        raise MeasurementError("too bright to judge")
    sharpness, clarity = _sharpness_and_clarity(view)
    if sharpness < thresholds.min_sharpness or clarity < thresholds.min_clarity:
        raise MeasurementError("too blurred to judge")
    score = (clarity - thresholds.min_clarity) / (EXCELLENT_CLARITY - thresholds.min_clarity)
    return Quality(min(1.0, score), _is_monochrome(view))


def _is_cut_off(image: np.ndarray, disc: Window, max_share: float) -> bool:
    """The segmenter fits its outline into what is left of a cut disc, so touching is the sign.

    A whole disc often lies against the field's border on its nasal side. That is allowed, unless
    much of it does, or it looks squeezed.
    """
    directions = np.exp(2j * np.pi * np.arange(72) / 72)
    x = disc.x + RING * disc.width / 2 * directions.real
    y = disc.y + RING * disc.height / 2 * directions.imag
    if min(x.min(), y.min()) < 0 or x.max() >= image.shape[1] or y.max() >= image.shape[0]:
        return True
    light = disc.grown(MARGIN).crop(image, SIZE).max(axis=2)
    ring = SIZE / 2 * (1 + 1j + RING / MARGIN * directions)
    dark = light[ring.imag.astype(int), ring.real.astype(int)] < 0.1 * light.max()
    at_a_pole = dark[np.abs(directions.imag) > 0.8].any()
    squeezed = dark.any() and disc.width < NARROW * disc.height
    return bool(at_a_pole or squeezed or dark.mean() > max_share)


def _sharpness_and_clarity(view: np.ndarray) -> tuple[float, float]:
    """How much fine detail there is, and how far it runs along lines, as vessels do.

    Noise passes for detail, but it has no direction. Both are made of medians, which the field's
    black edge cannot sway, and of ratios, which ignore the exposure.
    """
    green = view[..., 1].astype(np.float32)
    bands = -np.diff([cv2.GaussianBlur(green, (0, 0), sigma) for sigma in BLURS], axis=0)
    fine, middle, coarse = np.median(np.abs(bands), axis=(1, 2)) + np.array([0, 0, 1e-3])
    coherence = (_coherence(bands[0], 4) + _coherence(bands[1], 5)) / 2
    return float(fine / coarse), float(coherence + 0.3 * min(1, middle / coarse))


def _coherence(band: np.ndarray, reach: float) -> float:
    """From 0 where the gradients nearby point every way to 1 where they are parallel."""
    dx, dy = cv2.Sobel(band, -1, 1, 0), cv2.Sobel(band, -1, 0, 1)
    xx, yy, xy = (cv2.GaussianBlur(product, (0, 0), reach) for product in (dx**2, dy**2, dx * dy))
    return float(np.median(np.hypot(xx - yy, 2 * xy) / (xx + yy + 1e-6)))


def _is_monochrome(view: np.ndarray) -> bool:
    _, across, along = np.linalg.eigvalsh(np.cov(view.reshape(-1, 3).T))
    return bool(across < LEAST_COLOUR**2 * along)
