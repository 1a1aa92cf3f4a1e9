"""Training pictures for the disc networks, drawn at random from outlined photographs."""

from dataclasses import dataclass

import cv2
import numpy as np

from cdr.field import field_window
from cdr.geometry import CUP, RIM
from cdr.window import Window, resize
from features.disc.views import LOCATOR_SIZE, MARGIN, SEGMENTER_SIZE, standardised
from features.training.augmentation import Augmentation, as_another_camera, warp

CLOSE_UP_SIZE, CLOSE_UP_MARGIN = 256, 2.4
SCENE_SIZE = 384
ANY_TURN = Augmentation(degrees=25, zoom=0.22, stretch=0.08, shift=0.08, mirror=True)
SLIGHT_TURN = Augmentation(degrees=12, stretch=0.12, mirror=True)

Sample = tuple[np.ndarray, dict[str, np.ndarray]]


@dataclass(frozen=True)
class Example:
    """One photograph, ready to train on. `maps` are disc and cup on the close-up, 0 to 255."""

    close_up: np.ndarray
    maps: np.ndarray
    scene: np.ndarray
    disc: Window  # in the scene
    label: int | None
    right_eye: bool | None

    @classmethod
    def of(
        cls,
        image: np.ndarray,
        disc: Window,
        maps: np.ndarray,
        *,
        label: int | None = None,
        right_eye: bool | None = None,
    ) -> "Example":
        """`maps` cover `disc.grown(CLOSE_UP_MARGIN)`."""
        field = field_window(image)
        return cls(
            disc.grown(CLOSE_UP_MARGIN).crop(image, CLOSE_UP_SIZE, extend=True),
            maps,
            field.crop(image, SCENE_SIZE, extend=True),
            field.within(disc, SCENE_SIZE),
            label,
            right_eye,
        )

    @classmethod
    def outlined(cls, image: np.ndarray, mask: np.ndarray, label: int | None) -> "Example":
        """Make an example from a photograph and its experts' mask."""
        disc = Window.around(mask >= RIM)
        maps = np.dstack([mask >= RIM, mask == CUP]).astype(np.uint8) * 255
        return cls.of(
            image, disc, disc.grown(CLOSE_UP_MARGIN).crop(maps, CLOSE_UP_SIZE), label=label
        )


def disc_view(
    example: Example, size: int, rng: np.random.Generator, turn: Augmentation = ANY_TURN
) -> tuple[np.ndarray, np.ndarray]:
    """The disc as another camera might show it, and the map that led there."""
    close_up = example.close_up
    if rng.random() < 0.25:
        close_up = _near_the_border(close_up, rng)
    if rng.random() < 0.25:  # a tight crop, with its edge extended as it will be in use
        cut = int(CLOSE_UP_SIZE * (1 - rng.uniform(1.1, MARGIN) / CLOSE_UP_MARGIN) / 2)
        close_up = np.pad(close_up[cut:-cut, cut:-cut], [(cut, cut)] * 2 + [(0, 0)], "edge")
    matrix = turn.matrix(rng, Window.whole(close_up).grown(MARGIN / CLOSE_UP_MARGIN), size)
    return as_another_camera(warp(close_up, matrix, size), rng), matrix


def _near_the_border(close_up: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The field's black edge beside the disc. In HYGD it marks normal eyes, so all must get it."""
    diameter, angle = CLOSE_UP_SIZE / CLOSE_UP_MARGIN, rng.choice([0, np.pi]) + rng.normal(0, 0.3)
    radius = 3.5 * diameter
    offset = radius - rng.uniform(0.55, 1.0) * diameter
    x, y = (CLOSE_UP_SIZE / 2 + offset * np.array([np.cos(angle), np.sin(angle)])).astype(int)
    lit = cv2.circle(np.zeros(close_up.shape[:2], np.uint8), (x, y), int(radius), 1, -1)
    return close_up * lit[..., None]


def segmenter_sample(example: Example, rng: np.random.Generator) -> Sample:
    """Draw a changed view of the disc, with its outlines and its diagnosis as targets."""
    view, matrix = disc_view(example, SEGMENTER_SIZE, rng)
    maps = warp(example.maps, matrix, SEGMENTER_SIZE, extend=False)
    return standardised(view), _targets(maps, example.label)


def locator_sample(example: Example, rng: np.random.Generator) -> Sample:
    """Anything from the whole field to a tight crop; the score to learn is "a right eye"."""
    size = 2 * LOCATOR_SIZE
    if rng.random() < 0.04:
        return _locator_pair(_clutter(size, rng), np.zeros((size, size), np.uint8), None, rng)
    close = rng.random() < 0.2
    picture = example.close_up if close else example.scene
    whole = Window.whole(picture)
    disc = whole.grown(1 / CLOSE_UP_MARGIN) if close else example.disc
    widest = whole.width / max(disc.width, disc.height)
    if not close and rng.random() < 0.55:
        window = whole.grown(rng.uniform(0.92, 1.2))
    else:
        diameters = np.exp(rng.uniform(np.log(1.1 if close else min(2.5, widest)), np.log(widest)))
        # Now and then the disc is left out of the view altogether.
        reach = diameters if diameters > 3 and rng.random() < 0.2 else max(0, diameters - 1) * 0.35
        x, y = np.array([disc.x, disc.y]) + rng.uniform(-1, 1, 2) * reach * disc.width
        half = min(whole.width, diameters * disc.width) / 2
        x, y = np.clip([x, y], 0.8 * half, whole.width - 0.8 * half)
        window = Window(x, y, disc.width * diameters, disc.height * diameters)

    matrix = SLIGHT_TURN.matrix(rng, window, size)
    view = warp(picture, matrix, size, extend=window.width < whole.width or widest < 3)
    region = np.zeros(picture.shape[:2], np.uint8)
    cv2.ellipse(region, ((disc.x - 0.5, disc.y - 0.5), (disc.width, disc.height), 0), 255, -1)
    region = warp(region, matrix, size, extend=False)
    if window.width > 3 * disc.width:
        view, region = _with_distractions(view, region, rng)
    side_shows = example.right_eye is not None and region.any() and window.width > 3 * disc.width
    right_eye = example.right_eye != (np.linalg.det(matrix[:, :2]) < 0) if side_shows else None
    return _locator_pair(view, region, right_eye, rng)


def _locator_pair(
    view: np.ndarray, region: np.ndarray, right_eye: bool | None, rng: np.random.Generator
) -> Sample:
    view = as_another_camera(resize(view, LOCATOR_SIZE, LOCATOR_SIZE), rng)
    return standardised(view), _targets(resize(np.dstack([region] * 2), *view.shape[:2]), right_eye)


def _targets(maps: np.ndarray, label: int | None) -> dict[str, np.ndarray]:
    # Shares of each cell's area, which place an edge more finely than the grid of cells.
    return {
        "maps": resize(maps, len(maps) // 4, len(maps) // 4).astype(np.float32) / 255,
        "label": np.array([label or 0], np.float32),
        "labelled": np.array([label is not None], np.float32),
    }


def _with_distractions(
    view: np.ndarray, region: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Bright lesions, and the round aperture of a narrower camera."""
    size = len(view)
    if rng.random() < 0.35:
        spots = np.zeros((size, size), np.float32)
        for centre in rng.uniform(0.15, 0.85, (rng.integers(1, 4), 2)) * size:
            spread, largest = rng.uniform(2, 22), rng.integers(3, 16)
            for x, y in rng.normal(centre, spread, (rng.integers(1, 200 // largest), 2)):
                cv2.circle(spots, (int(x), int(y)), int(rng.integers(1, largest)), 1, -1)
        spots = cv2.GaussianBlur(spots, (0, 0), rng.uniform(0.6, 4)) * (region == 0)
        colour = np.array([1, rng.uniform(0.7, 1), rng.uniform(0.2, 0.9)]) * view.max()
        view = (view + (colour - view) * spots[..., None] * rng.uniform(0.5, 1)).astype(np.uint8)
    if rng.random() < 0.3:
        axes = (size * rng.uniform(1, 1.08), size * rng.uniform(1, 1.3))
        aperture = cv2.ellipse(np.zeros_like(region), ((size / 2, size / 2), axes, 0), 1, -1)
        view, region = view * aperture[..., None], region * aperture
    return view, region


def _clutter(size: int, rng: np.random.Generator) -> np.ndarray:
    """Shapes on a blotchy ground: round and bright, but no optic disc."""
    cells = int(rng.integers(2, 40))
    ground = rng.uniform(0, 255, 3) + rng.normal(0, rng.uniform(2, 60), (cells, cells, 1))
    picture = resize(np.clip(ground, 0, 255).astype(np.uint8), size, size)
    for _ in range(rng.integers(1, 12)):
        x, y, width, height = rng.integers(5, size, 4).tolist()
        colour = rng.uniform(0, 255, 3).tolist()
        if rng.random() < 0.6:
            cv2.circle(picture, (x, y), width // 3, colour, -1)
        else:
            cv2.line(picture, (x, y), (width, height), colour, int(rng.integers(1, 30)))
    return cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.5, 4))
