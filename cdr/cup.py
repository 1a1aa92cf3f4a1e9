"""The cup's ellipse, from its pallor in the green channel and the vessels' bends beside it."""

from dataclasses import dataclass

import cv2
import numpy as np

from cdr.errors import MeasurementError
from cdr.geometry import Ellipse, outlines
from cdr.thresholds import otsu_levels, tidy

BEND_REACH = 0.15  # how far from the pallor a bend still marks the cup, in disc radii


@dataclass(frozen=True)
class Cup:
    """The pale region, the bends beside it, their convex hull, and the ellipse fitted to that."""

    pallor: np.ndarray
    bends: np.ndarray
    hull: np.ndarray
    ellipse: Ellipse


def find_cup(clean: np.ndarray, disc: Ellipse, bends: np.ndarray) -> Cup:
    """Find the cup in a close-up without vessels, or raise `MeasurementError`."""
    inside = disc.filled(clean.shape)
    green = cv2.normalize(clean[..., 1].astype(np.float32), None, 0, 255, cv2.NORM_MINMAX)
    green = cv2.GaussianBlur(green, (0, 0), 2)
    levels = otsu_levels(green[inside], 4)
    if not levels:
        raise MeasurementError("the disc is evenly bright, so no cup shows")
    pallor = tidy((green > levels[1]) & inside, close=11, open_=5)
    if pallor.sum() < 20:
        raise MeasurementError("no pale region in the disc is large enough to be the cup")

    (outline,) = outlines(pallor)
    distance = np.linalg.norm(bends[:, None] - outline, axis=2).min(axis=1)
    within = np.hypot(*(bends - (disc.x, disc.y)).T) < 0.9 * disc.minor
    near = bends[within & (distance < BEND_REACH * disc.major)]
    hull = cv2.convexHull(np.concatenate([outline, np.round(near)]).astype(np.int32))
    region = cv2.fillConvexPoly(np.zeros_like(pallor), hull, 1)
    return Cup(pallor, near, hull[:, 0], Ellipse.through(outlines(region)[0]))
