"""The lit part of a photograph, inside the camera's black border."""

import cv2
import numpy as np

from cdr.geometry import largest_region
from cdr.window import Window, resize

SIZE = 256


def field_mask(image: np.ndarray) -> np.ndarray:
    """1 inside the field of view. An image without a border is all field."""
    red, green, blue = cv2.split(image)
    light = cv2.medianBlur(cv2.max(cv2.max(red, green), blue), 5)
    # Percentiles 1 and 90, in a tenth of the time that `np.percentile` takes.
    ordered = np.sort(light[::4, ::4], axis=None, kind="stable")
    darkest, typical = np.interp([0.01, 0.9], np.linspace(0, 1, len(ordered)), ordered)
    if darkest > 0.35 * typical or darkest > 30:
        return np.ones(light.shape, np.uint8)
    lit = largest_region(light > darkest + max(4, 0.08 * (typical - darkest)))
    if not lit.any():
        return np.ones_like(lit)
    # Shadows may be as dark as the border, but the field is convex.
    outline = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0][0]
    return cv2.fillConvexPoly(lit, cv2.convexHull(outline), 1)


def field_window(image: np.ndarray) -> Window:
    """Return the box around the field of view."""
    return Window.whole(image).locate(Window.around(field_mask(resize(image, SIZE, SIZE))), SIZE)
