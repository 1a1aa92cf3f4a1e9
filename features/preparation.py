"""From a photograph to a network's square input."""

from collections.abc import Callable

import cv2
import numpy as np

from cdr.errors import MeasurementError
from cdr.field import field_window
from cdr.window import resize
from features.disc import shipped
from features.disc.finder import locate
from features.recipe import Recipe

DISC_MARGIN = 2.0  # in disc diameters


def preparer(recipe: Recipe, size: int) -> Callable[[np.ndarray], np.ndarray]:
    frame = framer(recipe)
    return lambda image: equalised(frame(image, size)) if recipe.equalise else frame(image, size)


def framer(recipe: Recipe) -> Callable[[np.ndarray, int], np.ndarray]:
    """A function from a photograph and a size to the square that the recipe looks at."""
    if recipe.crop != "disc":
        return lambda image, size: resize(image, size, size)
    locator = shipped.locator(recipe.disc_folder, recipe.precision)

    def around_disc(image: np.ndarray, size: int) -> np.ndarray:
        try:
            window = locate(image, locator).disc.grown(DISC_MARGIN)
        except MeasurementError:  # dropping hard images would flatter every score
            window = field_window(image)
        return window.crop(image, size, extend=True)

    return around_disc


def equalised(image: np.ndarray) -> np.ndarray:
    """Histogram equalisation of brightness alone, which keeps the colours."""
    luma, *colour = cv2.split(cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb))
    return cv2.cvtColor(cv2.merge([cv2.equalizeHist(luma), *colour]), cv2.COLOR_YCrCb2RGB)
