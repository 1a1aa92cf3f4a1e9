"""Finding blood vessels with Frangi's filter, and painting them out."""

import cv2
import numpy as np

SCALES = (1.0, 1.8, 3.0)  # pixels, for a disc about 90 across
VESSEL_SHARE = 0.2


def adjust_contrast(image: np.ndarray) -> np.ndarray:
    """Equalise each channel's contrast locally (CLAHE)."""
    equaliser = cv2.createCLAHE(2.0, (4, 4))
    return cv2.merge([equaliser.apply(channel) for channel in cv2.split(image)])


def frangi(channel: np.ndarray, scales: tuple[float, ...] = SCALES) -> np.ndarray:
    """How much each pixel looks like a dark ridge, from 0 to 1 (Frangi et al. 1998).

    Written on OpenCV's filters, which are many times faster than scikit-image's version.
    """
    ridges = []
    for sigma in scales:
        smooth = cv2.GaussianBlur(channel.astype(np.float32), (0, 0), sigma) * (sigma**2 / 4)
        xx, xy, yy = (cv2.Sobel(smooth, -1, *order) for order in ((2, 0), (1, 1), (0, 2)))
        mean, gap = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
        across, along = mean + gap, mean - gap
        roundness = (along / np.maximum(across, 1e-6)) ** 2
        ridges.append((np.exp(-2 * np.minimum(roundness, 20)) * (mean > 0), across**2 + along**2))
    typical = max(float(np.percentile(strength[::2, ::2], 98)) for _, strength in ridges) + 1e-6
    return np.max([shape * (1 - np.exp(-2 * power / typical)) for shape, power in ridges], axis=0)


def vessel_mask(vesselness: np.ndarray) -> np.ndarray:
    """Return the pixels that are most like vessels, a little widened."""
    strong = vesselness > max(0.03, np.quantile(vesselness[::2, ::2], 1 - VESSEL_SHARE))
    return cv2.dilate(strong.astype(np.uint8), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))


def remove(image: np.ndarray, vessels: np.ndarray) -> np.ndarray:
    """Paint the vessels out with Telea's inpainting."""
    return cv2.inpaint(image, vessels, 3, cv2.INPAINT_TELEA)
