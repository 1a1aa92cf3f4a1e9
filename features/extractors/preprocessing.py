"""From a photograph to a network's square input."""

from collections.abc import Callable

import cv2
import numpy as np

from cdr.errors import MeasurementError
from cdr.field import field_window
from cdr.window import resize
from features.disc.segmentation import locate
from features.disc.views import standardised
from features.recipe import Recipe

DISC_MARGIN = 2.0  # in disc diameters
NEUTRAL_SPREAD = 40


def preprocessor(recipe: Recipe, size: int) -> Callable[[np.ndarray], np.ndarray]:
    """Return the function from a photograph to the square of `size` that a network takes."""
    crop, tone = cropper(recipe), toner(recipe)
    return lambda image: tone(crop(image, size))


def toner(recipe: Recipe) -> Callable[[np.ndarray], np.ndarray]:
    """Return the function that gives a square the recipe's brightness and colour."""

    def tone(square: np.ndarray) -> np.ndarray:
        square = equalised(square) if recipe.equalise else square
        return neutral(square) if recipe.standardise else square

    return tone


def cropper(recipe: Recipe) -> Callable[[np.ndarray, int], np.ndarray]:
    """Return a function from a photograph and a size to the square that the recipe looks at."""
    if recipe.crop != "disc":
        return lambda image, size: resize(image, size, size)
    locator = recipe.bundle.locator(recipe.precision)

    def around_disc(image: np.ndarray, size: int) -> np.ndarray:
        try:
            window = locate(image, locator).disc.grown(DISC_MARGIN)
        except MeasurementError:  # dropping hard images would flatter every score
            window = field_window(image)
        return window.crop(image, size, extend=True)

    return around_disc


def neutral(image: np.ndarray) -> np.ndarray:
    """Give each channel the same middle and spread, which removes most of a camera's colour."""
    return np.clip(128.5 + NEUTRAL_SPREAD * standardised(image), 0, 255).astype(np.uint8)


def equalised(image: np.ndarray) -> np.ndarray:
    """Equalise the histogram of brightness alone, which keeps the colours."""
    luma, *colour = cv2.split(cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb))
    return cv2.cvtColor(cv2.merge([cv2.equalizeHist(luma), *colour]), cv2.COLOR_YCrCb2RGB)
