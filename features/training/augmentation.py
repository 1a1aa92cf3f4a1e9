"""Random changes to a photograph that leave its diagnosis as it was."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from cdr.window import Window, resize


@dataclass(frozen=True, kw_only=True)
class Augmentation:
    """Each figure is the largest change either way; zoom and shift are shares of the side."""

    degrees: float = 0.0
    shear_degrees: float = 0.0
    zoom: float = 0.0
    stretch: float = 0.0
    shift: float = 0.0
    brightness: float = 0.0
    mirror: bool = False
    fades: bool = False

    def at(self, progress: float) -> "Augmentation":
        """As strong as it is that far through training, from 0 to 1.

        Fading lets a network end on pictures like those it will judge, which settles its threshold.
        """
        left = 1 - progress if self.fades else 1
        amounts = ("degrees", "shear_degrees", "zoom", "stretch", "shift", "brightness")
        return replace(self, **{name: getattr(self, name) * left for name in amounts})

    def matrix(self, rng: np.random.Generator, window: Window, size: int) -> np.ndarray:
        """A random affine map from a square of `size` onto `window`, for `warp`."""
        turn, shear, zoom, stretch, dx, dy = rng.uniform(-1, 1, 6)
        angle = np.radians(self.degrees * turn)
        rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        flip = -1 if self.mirror and rng.random() < 0.5 else 1
        skew = np.array([[flip, np.tan(np.radians(self.shear_degrees * shear))], [0, 1]])
        extent = np.array([window.width, window.height]) * (1 + self.zoom * zoom)
        extent *= 1 + self.stretch * stretch * np.array([1, -1])
        linear = np.diag(extent / size) @ rotation @ skew
        centre = np.array([window.x, window.y]) - 0.5 + self.shift * extent * (dx, dy)
        return np.column_stack([linear, centre - linear @ np.full(2, (size - 1) / 2)])

    def __call__(
        self, image: np.ndarray, rng: np.random.Generator, size: int | None = None
    ) -> np.ndarray:
        """Return a randomly changed copy of a square image, at `size` or else at its own."""
        if size:  # warping alone would skip pixels
            image = resize(image, size, size)
        moved = warp(image, self.matrix(rng, Window.whole(image), len(image)), len(image))
        return cv2.convertScaleAbs(moved, alpha=1 + self.brightness * rng.uniform(-1, 1))


def warp(image: np.ndarray, matrix: np.ndarray, size: int, *, extend: bool = True) -> np.ndarray:
    """Return the square of `size` that `matrix` maps onto `image`."""
    return cv2.warpAffine(
        image,
        matrix,
        (size, size),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE if extend else cv2.BORDER_CONSTANT,
    )


def as_another_camera(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Another sensor, exposure, lighting, focus and compression."""
    size = len(image)
    x: np.ndarray = image.astype(np.float32) / max(1, int(image.max()))
    mixing: np.ndarray = np.eye(3) + rng.normal(0, 0.08, (3, 3))
    if rng.random() < 0.08:  # grey or red-free
        mixing = np.tile([0.3, 0.59, 0.11] if rng.random() < 0.5 else [0, 1, 0], (3, 1))
    lighting = cv2.resize(rng.normal(1, 0.12, (3, 3)).astype(np.float32), (size, size))
    x = cv2.transform(x, mixing) * lighting[..., None]
    if rng.random() < 0.25:
        x += (rng.uniform(0, 0.4) * lighting[::-1])[..., None]  # haze
    image = cv2.convertScaleAbs(np.maximum(x, 0), alpha=rng.uniform(130, 290))

    grey = np.ptp(mixing, axis=0).max() == 0
    gammas = np.exp(rng.normal(0, 0.25) + rng.normal(0, 0 if grey else 0.12, 3))
    curve = (np.arange(256)[:, None] / 255) ** gammas * 255 * rng.choice([1, 1, 1, 1, 0.3])
    image = cv2.LUT(image, curve.astype(np.uint8)[None])
    if rng.random() < 0.35:
        side = int(size * rng.uniform(0.35, 0.9))
        image = resize(resize(image, side, side), size, size)
    elif rng.random() < 0.2:
        image = cv2.addWeighted(image, 2, cv2.GaussianBlur(image, (0, 0), 1.5), -1, 0)
    if rng.random() < 0.2:
        noise = rng.standard_normal((size, size, 1), np.float32) * rng.uniform(0, 4)
        image = np.clip(image + noise, 0, 255).astype(np.uint8)
    if rng.random() < 0.25:
        image = compressed(image, int(rng.integers(50, 95)))
    return image


def compressed(image: np.ndarray, quality: int) -> np.ndarray:
    """Return the image as a JPEG of this quality gives it back."""
    encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
