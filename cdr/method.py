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
    """Outline disc and cup in an RGB photograph or disc crop, or raise `MeasurementError`."""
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
