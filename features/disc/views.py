"""What the disc networks are shown, alike in training and in use."""

from functools import cache

import cv2
import numpy as np

from cdr.window import Window

# A disc is at least a ninth of the field, so at this side its crop fills the largest network.
MIN_SIDE = 1200
# The segmenter's window, in disc diameters. Tight disc crops have little more to give.
MARGIN = 1.6
# The close-up, from which the wide view and all training views are taken.
CLOSE_UP_SIZE, CLOSE_UP_MARGIN = 320, 3.2
DIAMETER = CLOSE_UP_SIZE / CLOSE_UP_MARGIN
CLOSE_UP_DISC = Window(CLOSE_UP_SIZE / 2, CLOSE_UP_SIZE / 2, DIAMETER, DIAMETER)
# A point at `u` of the wide view's radius shows what lies `a u + b u³` diameters from the centre.
WIDE_SIZE, WIDE_STRETCH = 168, (0.85, 0.55)
# DINOv2 is shown every camera's picture in the same fundus-like colour and contrast.
COLOUR, CONTRAST = np.array([150, 110, 90], np.float32), 45


def standardised(view: np.ndarray, counted: np.ndarray | None = None) -> np.ndarray:
    """Bring each channel to mean 0 and spread 1, which removes most of a camera's colour.

    The statistics come from the pixels that are `counted`. By default those are the middle of the
    view, so that borders and padding have no say.
    """
    if counted is None:
        edge, counted = len(view) // 6, np.zeros(view.shape[:2], np.uint8)
        counted[edge:-edge, edge:-edge] = 1
    mean, spread = (figure.ravel() for figure in cv2.meanStdDev(view, mask=counted))
    spread = spread + 0.2 * spread.mean() + 0.5  # or a saturated channel would become noise
    curve = np.clip((np.arange(256)[:, None] - mean) / spread, -4, 4).astype(np.float32)
    return cv2.LUT(view, curve[None])


def needs_turning(view: np.ndarray) -> bool:
    """Tell whether the paler half of the view's middle, usually the temporal one, is on the right.

    Mirroring such views shows a network all eyes from one side. A photograph and its mirror image
    then get the same answer from a single pass.
    """
    edge = len(view) // 4
    columns = view[edge:-edge, edge:-edge, 1].sum(axis=0, dtype=np.float64)
    return bool(columns @ np.linspace(-1, 1, len(columns)) > 0)


def close_up_of(image: np.ndarray, disc: Window) -> np.ndarray:
    """Return the picture around the disc, in which that is round. Past the image it is black."""
    return disc.grown(CLOSE_UP_MARGIN).crop(image, CLOSE_UP_SIZE)


def wide_view(close_up: np.ndarray, matrix: np.ndarray | None = None) -> np.ndarray:
    """Return the disc enlarged, and the nerve fibre layer around it ever more compressed.

    One pass of a network then sees both. `matrix` moves the view within the close-up.
    """
    places = _wide_places() if matrix is None else cv2.transform(_wide_places(), matrix)
    return cv2.remap(close_up, places, None, cv2.INTER_LINEAR)


def unlit(view: np.ndarray) -> np.ndarray:
    """Return where a wide view lies beyond the photograph or its field, with a margin."""
    red, green, blue = cv2.split(view)
    light = cv2.max(cv2.max(red, green), blue)
    dark = light < 0.12 * cv2.mean(light, _wide_middle())[0]
    return cv2.dilate(dark.astype(np.uint8), np.ones((5, 5), np.uint8))


def wide_input(view: np.ndarray, missing: np.ndarray) -> tuple[np.ndarray, bool]:
    """Return a wide view as its network takes it, and whether it was mirrored for that.

    What is `missing` becomes plain, so a tight crop and the field's border look alike.
    """
    plain = standardised(view, _wide_middle() & (1 - missing))
    plain[missing > 0] = 0
    turned = needs_turning(plain)
    return (plain[:, ::-1] if turned else plain) * CONTRAST + COLOUR, turned


def from_wide_view(values: np.ndarray, disc: Window, window: Window, size: int) -> np.ndarray:
    """Return a map over the wide view of `disc` as an undistorted one across `window`."""
    steps = (np.arange(size) + 0.5) / size - 0.5
    x, y = np.meshgrid(
        (window.x - disc.x + steps * window.width) / disc.width,
        (window.y - disc.y + steps * window.height) / disc.height,
    )
    radius, u = np.hypot(x, y) + 1e-9, np.linspace(0, 1.5, 64)
    zoom = np.interp(radius, u * _stretch(u), u) / radius * len(values) / 2
    places = np.dstack([x * zoom, y * zoom]).astype(np.float32) + (len(values) - 1) / 2
    return cv2.remap(values, places, None, cv2.INTER_LINEAR)


def _stretch(u: np.ndarray) -> np.ndarray:
    return WIDE_STRETCH[0] + WIDE_STRETCH[1] * u**2


@cache
def _wide_places() -> np.ndarray:
    x, y = np.meshgrid(*[(np.arange(WIDE_SIZE) + 0.5) * 2 / WIDE_SIZE - 1] * 2)
    offsets = np.dstack([x, y]) * _stretch(np.hypot(x, y))[..., None] * DIAMETER
    return (offsets + (CLOSE_UP_SIZE - 1) / 2).astype(np.float32)


@cache
def _wide_middle() -> np.ndarray:
    """The disc and a little more, which even the tightest crops show."""
    offsets = _wide_places() - (CLOSE_UP_SIZE - 1) / 2
    return (np.linalg.norm(offsets, axis=2) < 0.66 * DIAMETER).astype(np.uint8)
