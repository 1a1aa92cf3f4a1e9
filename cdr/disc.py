"""The disc's ellipse, from thresholds on a close-up without vessels."""

from collections.abc import Iterator

import cv2
import numpy as np

from cdr.errors import MeasurementError
from cdr.geometry import Ellipse, outlines
from cdr.thresholds import otsu_levels, tidy

MAX_ECCENTRICITY = 0.75
MIN_CIRCULARITY = 0.6
RADII = (0.12, 0.42)  # as shares of the close-up's side
ANGLES = np.linspace(0, 2 * np.pi, 64, endpoint=False)


def find_disc(clean: np.ndarray) -> Ellipse:
    """Of the round candidates in red, grey and blue, the one with the sharpest edge."""
    red, green, blue = (_evenly_lit(channel) for channel in cv2.split(clean))
    grey = 0.3 * red + 0.59 * green + 0.11 * blue
    candidates = [ellipse for channel in (red, grey, blue) for ellipse in _candidates(channel)]
    if not candidates:
        raise MeasurementError("no bright region is round enough to be the disc")
    edges = red + 0.25 * green
    best = max(candidates, key=lambda ellipse: _sharpness(edges, ellipse))
    return _snapped(edges, _snapped(edges, best))


def _evenly_lit(channel: np.ndarray) -> np.ndarray:
    """The channel, smoothed, less the slope of its surroundings."""
    size = len(channel)
    rows, columns = np.mgrid[:size, :size].astype(np.float32) / size - 0.5
    smooth = cv2.GaussianBlur(channel.astype(np.float32), (0, 0), 1.5)
    ring = np.hypot(rows, columns) > 0.4
    ring &= smooth >= 0.5 * np.median(smooth[ring])  # not the black border
    design = np.column_stack([rows[ring], columns[ring], np.ones(ring.sum(), np.float32)])
    down, across, level = np.linalg.lstsq(design[::7], smooth[ring][::7])[0]
    return np.maximum(smooth - down * rows - across * columns, 0.85 * level)


def _candidates(channel: np.ndarray) -> Iterator[Ellipse]:
    size = len(channel)
    for level in {*otsu_levels(channel, 3), *otsu_levels(channel, 4)}:
        for outline in outlines(tidy(channel > level, close=7, open_=15)):
            area, length = cv2.contourArea(outline), cv2.arcLength(outline, True)
            hull = cv2.convexHull(outline)[:, 0]
            if len(hull) < 8 or 4 * np.pi * area < MIN_CIRCULARITY * length**2:
                continue
            ellipse = Ellipse.through(hull)
            fits = RADII[0] * size < ellipse.minor and ellipse.major < RADII[1] * size
            central = np.hypot(ellipse.x - size / 2, ellipse.y - size / 2) < 0.3 * size
            if fits and central and ellipse.eccentricity < MAX_ECCENTRICITY:
                yield ellipse


def _spokes(ellipse: Ellipse, scales: np.ndarray) -> np.ndarray:
    """Points by angle, scale and axis on copies of the ellipse of those sizes."""
    edge = ellipse.major * np.cos(ANGLES) + 1j * ellipse.minor * np.sin(ANGLES)
    points = np.outer(edge * np.exp(1j * np.radians(ellipse.angle)), scales)
    return np.dstack([points.real + ellipse.x, points.imag + ellipse.y]).astype(np.float32)


def _fall(channel: np.ndarray, points: np.ndarray) -> np.ndarray:
    values = cv2.remap(channel, points, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    return -np.gradient(values, axis=1)


def _sharpness(channel: np.ndarray, ellipse: Ellipse) -> float:
    fall = _fall(channel, _spokes(ellipse, np.linspace(0.85, 1.15, 7)))[:, 1:-1].max(axis=1)
    # The root favours an edge that goes all the way round over one that is bright on one side.
    return float(np.sqrt(np.maximum(fall, 0)).mean())


def _snapped(channel: np.ndarray, ellipse: Ellipse) -> Ellipse:
    """Refitted to the steepest edge nearby, since one threshold never suits both sides."""
    scales = np.linspace(0.82, 1.25, 24)
    points = _spokes(ellipse, scales)
    fall = _fall(channel, points)
    fall = np.sum([np.roll(fall, shift, axis=0) for shift in range(-2, 3)], axis=0)
    fall *= np.exp(-8 * (scales - 1) ** 2)
    edge = points[np.arange(len(ANGLES)), fall.argmax(axis=1)]
    snapped = Ellipse.through(edge)
    return snapped if snapped.eccentricity < MAX_ECCENTRICITY else ellipse
