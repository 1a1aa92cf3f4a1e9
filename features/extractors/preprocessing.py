"""From a photograph to a network's square input."""

from collections.abc import Callable

import cv2
import numpy as np

from cdr.errors import MeasurementError
from cdr.field import field_window
from cdr.window import resize
from features.disc.segmentation import locate
from features.recipe import Recipe

DISC_MARGIN = 2.0  # in disc diameters


def preprocessor(recipe: Recipe, size: int) -> Callable[[np.ndarray], np.ndarray]:
    """Return the function from a photograph to the square of `size` that a network takes."""
    crop = cropper(recipe)
    return lambda image: equalised(crop(image, size)) if recipe.equalise else crop(image, size)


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


def equalised(image: np.ndarray) -> np.ndarray:
    """Equalise the histogram of brightness alone, which keeps the colours."""
    luma, *colour = cv2.split(cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb))
    return cv2.cvtColor(cv2.merge([cv2.equalizeHist(luma), *colour]), cv2.COLOR_YCrCb2RGB)
