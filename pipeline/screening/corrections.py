"""Outlines that a grader has corrected: checking them, measuring them and moving them."""

from dataclasses import asdict, dataclass, replace

import cv2
import numpy as np

from cdr.geometry import Measurements, combine, measure, rim_by_hour
from cdr.window import Window
from features.disc.segmentation import MASK_SIZE
from pipeline.core.errors import InputError
from pipeline.screening.pictures import Outlines, Polygon
from pipeline.screening.predictor import RIM_HOURS

MAX_POINTS = 200
SMALLEST_AREA = 25  # pixels of the close-up
LEEWAY = 2.0  # pixels by which a cup may cross the disc's edge, where no rim is left


@dataclass(frozen=True)
class Correction:
    """A grader's outlines, with the place in the photograph of the close-up that they lie on."""

    outlines: Outlines
    measurements: Measurements

    @classmethod
    def of(cls, outlines: Outlines) -> "Correction":
        """Measure `outlines`, or refuse them if they could not be a disc and its cup."""
        disc, cup = (_checked(points) for points in (outlines.disc, outlines.cup))
        edge = disc.astype(np.float32)
        if min(cv2.pointPolygonTest(edge, point, True) for point in cup.tolist()) < -LEEWAY:
            raise InputError("The cup must lie inside the disc.")
        outlines = replace(outlines, disc=disc.tolist(), cup=cup.tolist())
        return cls(outlines, measure(close_up_mask(outlines)))

    def columns(self) -> dict[str, float]:
        """Return what is measured of the outlines, under the names of `results.csv`."""
        hours = rim_by_hour(close_up_mask(self.outlines)).tolist()
        return asdict(self.measurements) | dict(zip(RIM_HOURS, hours, strict=True))

    def on(self, window: Window | None) -> Outlines:
        """Return the outlines as they lie on another close-up of the same photograph."""
        own = self.outlines
        if window is None or own.window in (None, window):
            return own
        disc, cup = (
            ((points - _corner(window)) / _step(window)).round(2).tolist()
            for points in in_photograph(own)
        )
        return replace(own, disc=disc, cup=cup, window=window)


def in_photograph(outlines: Outlines) -> list[np.ndarray]:
    """Return the disc's and the cup's points in the pixels of the upright file."""
    window = outlines.window
    assert window
    return [_corner(window) + _step(window) * points for points in (outlines.disc, outlines.cup)]


def close_up_mask(outlines: Outlines) -> np.ndarray:
    """Return the mask of the close-up: 0 outside, 1 rim, 2 cup."""
    shape = MASK_SIZE, MASK_SIZE
    return combine(*(_filled(np.array(points), shape) for points in (outlines.disc, outlines.cup)))


def full_mask(outlines: Outlines) -> np.ndarray:
    """Return the mask at the size of the photograph."""
    assert outlines.shape
    return combine(*(_filled(points, outlines.shape) for points in in_photograph(outlines)))


def _filled(points: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    corners = np.round(points - 0.5).astype(np.int32)
    return cv2.fillPoly(np.zeros(shape, np.uint8), [corners], 1)


def _checked(polygon: Polygon) -> np.ndarray:
    if not 3 <= len(polygon) <= MAX_POINTS or any(len(point) != 2 for point in polygon):
        raise InputError(f"An outline is 3 to {MAX_POINTS} points.")
    points = np.array(polygon, float).round(2)
    if not ((points >= 0) & (points <= MASK_SIZE)).all():
        raise InputError("An outline must lie inside the close-up.")
    if cv2.contourArea(points.astype(np.float32)) < SMALLEST_AREA:
        raise InputError("That outline encloses next to nothing.")
    return points


def _corner(window: Window) -> np.ndarray:
    return np.array([window.x - window.width / 2, window.y - window.height / 2])


def _step(window: Window) -> np.ndarray:
    return np.array([window.width, window.height]) / MASK_SIZE
