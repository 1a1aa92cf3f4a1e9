"""The handcrafted cup-to-disc method of Al Shafi et al. (arXiv 2609.06699), start to end."""

from dataclasses import dataclass

import cv2
import numpy as np

from cdr import vessels
from cdr.bends import find_bends
from cdr.cup import Cup, find_cup
from cdr.disc import find_disc
from cdr.geometry import Ellipse, Measurements, combine, measure
from cdr.locate import locate_disc
from cdr.window import Window

SIZE = 176
MARGIN = 2.0


@dataclass(frozen=True)
class Segmentation:
    """Every step's result, in the pixels of `close_up`. `window.paste` takes a mask back."""

    window: Window
    close_up: np.ndarray
    contrasted: np.ndarray
    vesselness: np.ndarray
    clean: np.ndarray
    disc: Ellipse
    cup: Cup
    mask: np.ndarray
    measurements: Measurements


def segment(image: np.ndarray) -> Segmentation:
    """Outline disc and cup with the handcrafted method.

    Parameters
    ----------
    image : ndarray
        An 8-bit RGB photograph, or a crop of its disc.

    Returns
    -------
    Segmentation
        The mask, its measurements, and the result of every step.

    Raises
    ------
    MeasurementError
        If no disc or no cup can be made out.

    Examples
    --------
    >>> import pipeline
    >>> image = pipeline.read_photo("photos/eye.jpg").pixels
    >>> found = segment(image)
    >>> found.window.paste(found.mask, image.shape).shape
    (705, 705)
    """
    window = locate_disc(image).grown(MARGIN)
    close_up = window.crop(image, SIZE, extend=True)
    close_up = cv2.convertScaleAbs(close_up, alpha=255 / max(1, int(close_up.max())))
    contrasted = vessels.adjust_contrast(close_up)
    vesselness = vessels.frangi(contrasted[..., 1])
    clean = vessels.remove(close_up, vessels.vessel_mask(vesselness))
    disc = find_disc(clean)
    cup = find_cup(clean, disc, find_bends(vesselness, disc))
    mask = combine(disc.filled(clean.shape), cup.ellipse.filled(clean.shape))
    return Segmentation(
        window, close_up, contrasted, vesselness, clean, disc, cup, mask, measure(mask)
    )
