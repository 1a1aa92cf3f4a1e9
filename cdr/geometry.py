"""Measurements of the optic nerve head from any mask: 0 outside, 1 rim, 2 cup."""

from dataclasses import dataclass

import cv2
import numpy as np

from cdr.errors import MeasurementError

RIM, CUP = 1, 2
RAYS = 72


@dataclass(frozen=True)
class Ellipse:
    """Centre and radii in pixels; `angle` turns the major axis clockwise from horizontal."""

    x: float
    y: float
    major: float
    minor: float
    angle: float

    @classmethod
    def through(cls, points: np.ndarray) -> "Ellipse":
        """The least-squares ellipse through points on an outline."""
        if len(points) < 5:
            raise MeasurementError("too few points to fit an ellipse")
        (x, y), (first, second), angle = cv2.fitEllipseDirect(points.astype(np.float32))
        if not np.isfinite([x, y, first, second]).all() or min(first, second) <= 0:
            raise MeasurementError("the outline is not an ellipse")
        if first < second:
            first, second, angle = second, first, angle + 90
        return cls(x, y, first / 2, second / 2, angle % 180)

    @classmethod
    def of(cls, region: np.ndarray) -> "Ellipse":
        """The ellipse with the centre and second moments of a filled region."""
        moments = cv2.moments(region.astype(np.uint8), binaryImage=True)
        area = moments["m00"]
        xx, xy, yy = (moments[key] / area for key in ("mu20", "mu11", "mu02"))
        minor, major = 2 * np.sqrt(np.linalg.eigvalsh([[xx, xy], [xy, yy]]) + 1 / 12)
        angle = np.degrees(np.arctan2(2 * xy, xx - yy) / 2) % 180
        return cls(moments["m10"] / area, moments["m01"] / area, major, minor, angle)

    @property
    def eccentricity(self) -> float:
        """0 for a circle, and towards 1 for a narrow ellipse."""
        return float(np.sqrt(1 - (self.minor / self.major) ** 2))

    def filled(self, shape: tuple[int, ...]) -> np.ndarray:
        """Return a mask of `shape` that is true inside the ellipse."""
        rows, columns = np.ogrid[: shape[0], : shape[1]]
        dx, dy = columns - self.x, rows - self.y
        cos, sin = np.cos(np.radians(self.angle)), np.sin(np.radians(self.angle))
        along, across = dx * cos + dy * sin, dy * cos - dx * sin
        return (along / self.major) ** 2 + (across / self.minor) ** 2 <= 1


@dataclass(frozen=True)
class Measurements:
    """Cup over disc, and rim widths over the disc's diameter in the same direction."""

    vcdr: float
    hcdr: float
    area_ratio: float
    major_ratio: float
    rim_superior: float
    rim_inferior: float
    rim_left: float
    rim_right: float
    rim_narrowest: float


def measure(mask: np.ndarray) -> Measurements:
    """Measure the cup against the disc.

    Parameters
    ----------
    mask : ndarray
        0 outside the disc, 1 on its rim and 2 in the cup.

    Returns
    -------
    Measurements
        The ratios of cup to disc, and the rim's widths.

    Examples
    --------
    >>> import numpy
    >>> distance = numpy.hypot(*numpy.ogrid[-100:100, -100:100])
    >>> round(measure((distance < 80).astype(int) + (distance < 40)).vcdr, 2)
    0.5
    """
    disc, cup = mask >= RIM, mask == CUP
    if not disc.any():
        raise MeasurementError("no disc was found")
    if not cup.any():
        raise MeasurementError("no cup was found")
    outer = Ellipse.of(disc)
    rim = rim_widths(mask, outer)
    # Rays start at the right and turn clockwise; each quadrant is centred on an axis.
    right, inferior, left, superior = np.roll(rim, RAYS // 8).reshape(4, -1).mean(axis=1)
    return Measurements(
        vcdr=float(cup.any(axis=1).sum() / disc.any(axis=1).sum()),
        hcdr=float(cup.any(axis=0).sum() / disc.any(axis=0).sum()),
        area_ratio=float(cup.sum() / disc.sum()),
        major_ratio=float(min(1, Ellipse.of(cup).major / outer.major)),
        rim_superior=float(superior),
        rim_inferior=float(inferior),
        rim_left=float(left),
        rim_right=float(right),
        rim_narrowest=float(rim.min()),
    )


def rim_widths(mask: np.ndarray, disc: Ellipse | None = None) -> np.ndarray:
    """Return the rim over the disc's diameter on each ray, clockwise from the picture's right."""
    disc = disc or Ellipse.of(mask >= RIM)
    angles = (np.arange(RAYS) + 0.5) * 2 * np.pi / RAYS
    steps = np.arange(0.25, 1.5 * disc.major, 0.5)
    xs = (disc.x + np.outer(np.cos(angles), steps)).astype(np.float32)
    ys = (disc.y + np.outer(np.sin(angles), steps)).astype(np.float32)
    rays = cv2.remap(mask.astype(np.uint8), xs, ys, cv2.INTER_NEAREST)
    radius = (rays >= RIM).sum(axis=1)
    return (rays == RIM).sum(axis=1) / np.maximum(1, radius + np.roll(radius, RAYS // 2))


def rim_by_hour(mask: np.ndarray) -> np.ndarray:
    """Return the rim's mean width from one to twelve o'clock, as the picture shows them."""
    # Rays start at three o'clock, and an hour is centred on its numeral.
    return np.roll(rim_widths(mask), 5 * RAYS // 24).reshape(12, -1).mean(axis=1)


def combine(disc: np.ndarray, cup: np.ndarray) -> np.ndarray:
    """One mask from two regions. No cup lies outside its disc."""
    inside = disc.astype(bool)
    return inside.astype(np.uint8) + (inside & cup.astype(bool))


def largest_region(mask: np.ndarray) -> np.ndarray:
    """The largest connected region, with its holes filled."""
    region = np.zeros(mask.shape, np.uint8)
    if found := outlines(mask):
        cv2.drawContours(region, [max(found, key=cv2.contourArea)], 0, 1, cv2.FILLED)
    return region


def outlines(mask: np.ndarray) -> list[np.ndarray]:
    """The x and y of the points around each region."""
    found = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    return [outline[:, 0] for outline in found]


def dice(first: np.ndarray, second: np.ndarray) -> float:
    """Return the overlap of two regions, from 0 to 1."""
    total = np.count_nonzero(first) + np.count_nonzero(second)
    return 2 * np.count_nonzero(np.logical_and(first, second)) / total if total else 1.0
