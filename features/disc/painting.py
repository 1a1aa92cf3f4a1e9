"""What other eyes and other cameras have beside the disc, painted onto a close-up for training."""

import cv2
import numpy as np

from cdr.window import Window
from features.disc.views import CLOSE_UP_DISC, CLOSE_UP_SIZE, DIAMETER

# Each pixel's place from the disc's centre, in diameters, as x + iy.
_AXIS = (np.arange(CLOSE_UP_SIZE, dtype=np.float32) - (CLOSE_UP_SIZE - 1) / 2) / DIAMETER
PLACES = (_AXIS + 1j * _AXIS[:, None]).astype(np.complex64)


def framed(close_up: np.ndarray, frame: Window) -> np.ndarray:
    """Return the close-up, black outside `frame`."""
    rows, columns = (
        slice(max(0, round(centre - extent / 2)), round(centre + extent / 2))
        for centre, extent in ((frame.y, frame.height), (frame.x, frame.width))
    )
    kept = np.zeros_like(close_up)
    kept[rows, columns] = close_up[rows, columns]
    return kept


def with_any_border(close_up: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Now and then crop it, or bring the field's edge near. How much shows must say nothing."""
    if rng.random() < 0.25:
        close_up = near_the_border(close_up, rng)
    if rng.random() < 0.4:
        x, y = CLOSE_UP_SIZE / 2 + rng.normal(0, 0.04 * DIAMETER, 2)
        side = CLOSE_UP_DISC.width * np.exp(rng.uniform(np.log(1.2), np.log(2.6)))
        close_up = framed(close_up, Window(x, y, side, side))
    return close_up


def near_the_border(close_up: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The field's black edge beside the disc. In HYGD it marks normal eyes, so all must get it."""
    return with_border(close_up, rng.choice([0, np.pi]) + rng.normal(0, 0.3), rng.uniform(0.5, 1))


def with_border(close_up: np.ndarray, angle: float, distance: float) -> np.ndarray:
    """End the field `distance` diameters from the disc's centre, in the direction of `angle`."""
    radius = 3.5
    centre = CLOSE_UP_SIZE / 2 * (1 + 1j) - (radius - distance) * DIAMETER * np.exp(1j * angle)
    lit = np.zeros(close_up.shape[:2], np.uint8)
    cv2.circle(lit, (int(centre.real), int(centre.imag)), int(radius * DIAMETER), 1, -1)
    return cv2.copyTo(close_up, lit)


def with_atrophy(
    close_up: np.ndarray, rng: np.random.Generator, disc: np.ndarray | None = None
) -> np.ndarray:
    """Paint a pale, mottled crescent with a pigmented edge. The vessels still show through it."""
    offset = rng.uniform(0.05, 0.35)
    centre = offset * np.exp(1j * (rng.choice([0, np.pi]) + rng.normal(0, 0.6)))
    radius = rng.uniform(0.45, 0.6) + offset * rng.uniform(0, 0.8)
    depth = radius - np.abs(PLACES - np.complex64(centre)) + 0.03 * blotches(rng, 14)
    beside = soft(np.abs(PLACES) - 0.5, 0.03) if disc is None else 1 - disc / np.float32(255)
    pallor = soft(depth, rng.uniform(0.02, 0.12)) * (1 + rng.uniform(0, 0.4) * blotches(rng, 36))
    pigment = np.exp(-((depth / 0.03) ** 2)) * np.clip(blotches(rng, 12), 0, 1)
    tint = np.array([0.25, 1, rng.uniform(1, 1.8)], np.float32) * rng.uniform(0.1, 0.55)
    change = pallor[..., None] * tint - rng.uniform(0, 0.4) * pigment[..., None]
    return cv2.convertScaleAbs(close_up * (1 + change * beside[..., None]))


def blotches(rng: np.random.Generator, cells: int) -> np.ndarray:
    """Return smooth noise of about unit spread, with this many blotches across the close-up."""
    coarse = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, (CLOSE_UP_SIZE, CLOSE_UP_SIZE), interpolation=cv2.INTER_CUBIC)


def soft(depth: np.ndarray, width: float) -> np.ndarray:
    """Return 1 where `depth` is positive and 0 where it is negative, with a ramp of `width`."""
    return np.clip(depth / np.float32(width) + 0.5, 0, 1)
