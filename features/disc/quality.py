"""Plain measures of whether a disc is whole, lit and sharp."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from cdr.window import Window

SIZE, MARGIN = 96, 1.2  # the view of the disc, in pixels and in diameters
BLURS = (0.8, 1.6, 3.2, 6.4)  # from the width of a small vessel to that of the cup
RING = 1.06  # just outside the disc, in radii
NARROW = 0.82  # a disc's width over its height
LEAST_COLOUR = 0.03  # the spread across the main axis of colour, over the spread along it

TOO_SMALL = "the disc is too few pixels across to judge; save the photograph at full size"
TOO_DARK = "too dark to judge; raise the flash, or let the pupil widen"
TOO_BRIGHT = "too bright to judge; lower the flash"
TOO_BLURRED = "too blurred to judge; focus again, with the eye at rest"
CUT_OFF = "the disc is cut off by the edge of the picture; bring it nearer the middle"


@dataclass(frozen=True)
class Thresholds:
    """A bundle's limits for a gradable photograph. One that it does not state refuses nothing."""

    min_location_confidence: float
    min_outline_confidence: float
    min_disc_pixels: int
    min_brightness: int
    max_cut_off: float
    max_out_of_distribution: float
    max_washed_out: float = 1.0
    min_sharpness: float = 0.0
    min_clarity: float = 0.0
    min_contrast: float = 0.0
    max_severity: float = 1.0
    max_disagreement: float = 1.0


class Signs(NamedTuple):
    """The light on a disc from 0 to 255, the share that is washed out, and how its detail shows."""

    brightness: float
    washed_out: float
    contrast: float
    sharpness: float
    clarity: float


def signs(image: np.ndarray, disc: Window) -> Signs:
    """Measure how the disc shows."""
    view = disc.grown(MARGIN).crop(image, SIZE, extend=True)
    red, green, blue = cv2.split(view)
    low, high = np.percentile(green[::2, ::2], [10, 90])
    return Signs(
        float(np.percentile(cv2.max(cv2.max(red, green), blue), 90)),
        float((cv2.min(cv2.min(red, green), blue) > 245).mean()),
        float((high - low) / (high + 1)),
        *_sharpness_and_clarity(view),
    )


def is_monochrome(image: np.ndarray, disc: Window) -> bool:
    """Tell whether the photograph is grey or red-free, in whatever tint."""
    view = disc.grown(MARGIN).crop(image, SIZE, extend=True)
    _, across, along = np.linalg.eigvalsh(np.cov(view.reshape(-1, 3).T))
    return bool(across < LEAST_COLOUR**2 * along)


def is_cut_off(image: np.ndarray, disc: Window, max_share: float) -> bool:
    """Tell whether the picture's edge or the field's may hide part of the disc.

    The segmenter fits its outline into what is left of a cut disc, so touching is the sign. A
    whole disc often lies against the field's border on its nasal side. That is allowed, unless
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
