"""Training pictures for the disc networks, drawn at random from outlined photographs."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from cdr.field import field_window
from cdr.geometry import CUP, RIM
from cdr.window import Window, resize
from features.disc import painting
from features.disc.views import (
    CLOSE_UP_DISC,
    CLOSE_UP_MARGIN,
    CLOSE_UP_SIZE,
    DIAMETER,
    MARGIN,
    close_up_of,
    standardised,
    unlit,
    wide_input,
    wide_view,
)
from features.training.augmentation import Augmentation, as_another_camera, warp

SCENE_SIZE = 384
ANY_TURN = Augmentation(degrees=25, zoom=0.22, stretch=0.08, shift=0.08, mirror=True)
SLIGHT_TURN = Augmentation(degrees=12, stretch=0.12, mirror=True)
# The wide view is placed by the outline, so it is never far off.
WIDE_TURN = Augmentation(degrees=22, zoom=0.13, stretch=0.04, shift=0.015, mirror=True)

Sample = tuple[np.ndarray, dict[str, np.ndarray]]


@dataclass(frozen=True)
class Example:
    """One photograph, ready to train on.

    Attributes
    ----------
    close_up : ndarray
        The picture around the disc. Past the photograph, which lies at `frame`, it is extended.
    scene : ndarray
        The whole field, in which the disc lies at `disc`.
    maps : ndarray or None
        The experts' disc and cup on the close-up, from 0 to 255. The cup may be empty.
    """

    close_up: np.ndarray
    frame: Window
    scene: np.ndarray
    disc: Window
    label: int | None
    right_eye: bool | None
    maps: np.ndarray | None = None

    @classmethod
    def of(
        cls, image: np.ndarray, disc: Window, label: int | None, right_eye: bool | None = None
    ) -> "Example":
        """Make an example from a photograph and its disc's box."""
        field, window = field_window(image), disc.grown(CLOSE_UP_MARGIN)
        return cls(
            window.crop(image, CLOSE_UP_SIZE, extend=True),
            window.within(Window.whole(image), CLOSE_UP_SIZE),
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
        return replace(cls.of(image, disc, label), maps=close_up_of(maps, disc))

    @property
    def disc_share(self) -> float:
        """The disc's width over the field's."""
        return self.disc.width / SCENE_SIZE

    def elsewhere(self, rng: np.random.Generator) -> np.ndarray | None:
        """Return a close-up of the retina away from the disc, if a random place is far enough."""
        x, y = rng.uniform(0.2, 0.8, 2) * SCENE_SIZE
        if np.hypot(x - self.disc.x, y - self.disc.y) < 1.2 * self.disc.width:
            return None
        return close_up_of(self.scene, replace(self.disc, x=x, y=y))

    def unextended(self) -> np.ndarray:
        """Return the close-up as `close_up_of` takes it, black past the photograph."""
        return painting.framed(self.close_up, self.frame)


def segmenter_sample(example: Example, rng: np.random.Generator, size: int) -> Sample:
    """Draw a changed view of the disc, with the experts' outlines and diagnosis as targets."""
    assert example.maps is not None
    close_up = example.close_up
    if rng.random() < 0.3:
        close_up = painting.with_atrophy(close_up, rng, example.maps[..., 0])
    if rng.random() < 0.25:
        close_up = painting.near_the_border(close_up, rng)
    if rng.random() < 0.25:  # a tight crop, with its edge extended as it will be in use
        cut = int((CLOSE_UP_SIZE - rng.uniform(1.1, MARGIN) * DIAMETER) / 2)
        close_up = np.pad(close_up[cut:-cut, cut:-cut], [(cut, cut)] * 2 + [(0, 0)], "edge")
    matrix = ANY_TURN.matrix(rng, CLOSE_UP_DISC.grown(MARGIN), size)
    view = as_another_camera(warp(close_up, matrix, size), rng)
    targets = _targets(warp(example.maps, matrix, size, extend=False), example.label)
    targets["drawn"] *= example.maps.any(axis=(0, 1))
    return standardised(view), targets


def wide_sample(example: Example, rng: np.random.Generator) -> np.ndarray:
    """Draw a changed wide view, as its network takes it."""
    close_up = example.unextended()
    if rng.random() < 0.12:
        close_up = painting.with_atrophy(close_up, rng)
    view = wide_view(painting.with_any_border(close_up, rng), wide_turn(rng))
    return wide_input(as_another_camera(view, rng), unlit(view))[0]


def wide_turn(rng: np.random.Generator, disc: Window = CLOSE_UP_DISC) -> np.ndarray:
    """Draw a small move of the wide view about `disc`, for `wide_view`."""
    return WIDE_TURN.matrix(rng, disc.grown(CLOSE_UP_MARGIN), CLOSE_UP_SIZE)


def locator_sample(example: Example, rng: np.random.Generator, size: int) -> Sample:
    """Anything from the whole field to a tight crop; the score to learn is "a right eye"."""
    size *= 2  # drawn large, and then averaged down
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
    view = as_another_camera(resize(view, len(view) // 2, len(view) // 2), rng)
    return standardised(view), _targets(resize(np.dstack([region] * 2), *view.shape[:2]), right_eye)


def _targets(maps: np.ndarray, label: int | None) -> dict[str, np.ndarray]:
    # Shares of each cell's area, which place an edge more finely than the grid of cells.
    return {
        "maps": resize(maps, len(maps) // 4, len(maps) // 4).astype(np.float32) / 255,
        "drawn": np.ones(2, np.float32),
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
