"""Roughly where the disc is: the bright, round place that upright vessels run through."""

import cv2
import numpy as np

from cdr.errors import MeasurementError
from cdr.field import field_mask, field_window
from cdr.window import Window

SIZE = 160
# The disc's width as a share of the picture's.
IN_WHOLE_FIELD, IN_CROP = 0.16, 0.55
ROUND_FIELD_FILLS = 0.94
FINE_IN_WHOLE_FIELD = 0.16


def locate_disc(image: np.ndarray) -> Window:
    """Return a box of about the disc's size around its likeliest place."""
    field = field_window(image)
    small = field.crop(image, SIZE, extend=True)
    if small.reshape(-1, 3).std(axis=0).max() < 2:
        raise MeasurementError("the picture is blank")
    lit = field_mask(small)
    if not _has_round_border(lit) and _vessel_fineness(small) < FINE_IN_WHOLE_FIELD:
        side = IN_CROP * min(field.width, field.height)
        whole = Window.whole(image)
        return Window(whole.x, whole.y, side, side)
    x, y = _best_place(small, lit)
    width = IN_WHOLE_FIELD * SIZE
    # A field cut off at top and bottom is wider than tall, but its disc is still round.
    height = width * (field.width / field.height if lit[2].mean() > 0.35 else 1)
    return field.locate(Window(x + 0.5, y + 0.5, width, height), SIZE)


def _has_round_border(lit: np.ndarray) -> bool:
    dark_corners = 4 - int(lit[[1, 1, -2, -2], [1, -2, 1, -2]].sum())
    return dark_corners >= 3 and lit.mean() < ROUND_FIELD_FILLS


def _best_place(small: np.ndarray, lit: np.ndarray) -> tuple[int, int]:
    """The likeliest centre of a small disc."""
    inner = cv2.erode(lit, np.ones((9, 9), np.uint8), borderValue=(0,)).astype(np.float32)

    def blur(values: np.ndarray, sigma: float) -> np.ndarray:
        weighted = cv2.GaussianBlur(values * inner, (0, 0), sigma)
        return weighted / np.maximum(cv2.GaussianBlur(inner, (0, 0), sigma), 0.05)

    grey = small[..., :2].mean(axis=2, dtype=np.float32)
    brightness = np.maximum(0, blur(grey, 4) - blur(grey, 14))
    green = small[..., 1]
    # Only thin upright dark lines vanish under a short, level closing, unlike lesions and glare.
    upright = cv2.morphologyEx(green, cv2.MORPH_BLACKHAT, np.ones((1, 5), np.uint8))
    upright = cv2.erode(upright, np.ones((3, 1), np.uint8)).astype(np.float32)
    column = cv2.GaussianBlur(upright * inner, (0, 0), sigmaX=4, sigmaY=16)
    score = brightness * blur(upright, 5) * column * inner
    if not score.any():
        raise MeasurementError("no bright region has vessels through it")
    row, col = np.unravel_index(score.argmax(), score.shape)
    rows, columns = np.ogrid[:SIZE, :SIZE]
    distance = np.hypot(rows - row, columns - col)
    y, x = np.unravel_index((brightness * inner * (distance < 7)).argmax(), score.shape)
    return int(x), int(y)


def _vessel_fineness(small: np.ndarray) -> float:
    """Thin dark lines over thick ones: high in a wide view, low in a close-up."""
    green = cv2.GaussianBlur(small[..., 1].astype(np.float32), (0, 0), 0.7)
    thin, thick = (
        cv2.morphologyEx(green, cv2.MORPH_BLACKHAT, np.ones((size, size), np.uint8)).mean()
        for size in (3, 11)
    )
    return float(thin / (thick + 1e-6))
