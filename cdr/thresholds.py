"""Multi-Otsu thresholds, and the tidy regions that they cut out."""

import cv2
import numpy as np
from skimage.filters import threshold_multiotsu

from cdr.geometry import largest_region

BINS = 48


def otsu_levels(values: np.ndarray, classes: int) -> list[float]:
    """Return the levels that part `values` into classes, or none if they are too few."""
    counts, edges = np.histogram(values, BINS)
    if np.count_nonzero(counts) < classes:
        return []
    histogram = counts / counts.sum(), edges[1:]
    return threshold_multiotsu(classes=classes, hist=histogram).tolist()


def tidy(region: np.ndarray, *, close: int, open_: int) -> np.ndarray:
    """Bridge gaps that vessels left, cut off spurs, and keep the largest piece."""
    mask: np.ndarray = region.astype(np.uint8)
    for operation, size in ((cv2.MORPH_CLOSE, close), (cv2.MORPH_OPEN, open_)):
        disk = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size))
        mask = cv2.morphologyEx(mask, operation, disk)
    return largest_region(mask)
