"""From a photograph to its disc and cup: locate, then outline on ever better crops."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.special import expit

from cdr.errors import MeasurementError
from cdr.field import field_window
from cdr.geometry import Ellipse, combine, largest_region
from cdr.window import Window
from features.disc.views import MARGIN, needs_turning, standardised
from features.inference.runtime import Network

MASK_SIZE = 320
MAX_PASSES = 4
SETTLED = 0.08  # how far the disc may still move or grow in a pass, in diameters
# Signs of a montage: the field's shape, its share of the picture, the disc's share of the field,
# and a second peak in the locator's map.
ELONGATED, PART, SMALL_DISC, FAINT_PEAK = 1.5, 0.55, 0.1, 0.15
NO_DISC = "no optic disc is visible"


@dataclass(frozen=True)
class Location:
    """Roughly where the disc is.

    Attributes
    ----------
    field : Window
        The lit part of the photograph.
    right_eye : float or None
        A probability, or None where too little retina shows to tell.
    may_have_twin : bool
        Whether the picture is shaped like a montage, or has a second place like a disc.
    """

    disc: Window
    field: Window
    confidence: float
    right_eye: float | None
    may_have_twin: bool


@dataclass(frozen=True)
class Segmentation:
    """The probabilities of disc and cup across `window`, and a map of signs of glaucoma."""

    window: Window
    maps: np.ndarray
    evidence: np.ndarray

    @cached_property
    def mask(self) -> np.ndarray:
        """The likeliest mask."""
        return self.mask_at(0.5)

    def mask_at(self, level: float) -> np.ndarray:
        """Return the mask whose cup ends at the probability `level`."""
        cup = cv2.extractChannel(self.maps, 1)
        # Even a crowded disc has a deepest place, however faintly it shows.
        level *= min(1.0, float(cup.max()))
        return combine(self._disc_region, largest_region(cup > level))

    @cached_property
    def disc(self) -> Window:
        """The disc's box, in the pixels of the photograph."""
        return self.window.locate(_box(self._disc_region), MASK_SIZE)

    @property
    def confidence(self) -> float:
        """Near 1 for a clear-cut ellipse; lower for a ragged or doubtful one."""
        disc = self.maps[::4, ::4, 0]
        if not (region := largest_region(disc > 0.5)).any():
            return 0.0
        ideal = Ellipse.of(region).filled(disc.shape)
        return float(2 * disc[ideal].sum() / (disc.sum() + ideal.sum()))

    @cached_property
    def _disc_region(self) -> np.ndarray:
        return largest_region(self.maps[..., 0] > 0.5)


@dataclass(frozen=True)
class DiscNetwork:
    """A locator or a segmenter, which judges an eye and its mirror image alike.

    Attributes
    ----------
    thorough : bool
        Whether it sees every view both ways and outlines at least twice, for four times the work.
    """

    network: Network
    thorough: bool = False

    @property
    def size(self) -> int:
        """The side of the square view that it takes."""
        return self.network.size

    def __call__(self, view: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """Return the maps of disc and cup, the map of evidence, and the logit of a right eye."""
        view, seen = standardised(view), []
        for way in (1, -1) if self.thorough else (-1 if needs_turning(view) else 1,):
            outputs = self.network(view[:, ::way])
            evidence = outputs["evidence"][:, ::way, 0]
            seen.append((expit(outputs["maps"][:, ::way]), evidence, way * evidence.mean()))
        maps, evidence, side = (np.mean(ways, axis=0) for ways in zip(*seen, strict=True))
        return maps, evidence, float(side)


def locate(image: np.ndarray, locator: DiscNetwork) -> Location:
    """Find the disc in a whole field or a crop, or raise `MeasurementError`."""
    field = field_window(image)
    maps, _, side = locator(field.crop(image, locator.size, extend=True))
    heat = cv2.resize(maps[..., 0], (locator.size, locator.size), interpolation=cv2.INTER_CUBIC)
    if (peak := float(heat.max())) < 0.1:
        raise MeasurementError(NO_DISC)
    regions = cv2.connectedComponents((heat > 0.45 * peak).astype(np.uint8))[1]
    box = _box(largest_region(regions == regions.flat[heat.argmax()]))
    wide = box.width < locator.size / 3.5
    disc = field.locate(box, locator.size)
    rows, columns = np.ogrid[: locator.size, : locator.size]
    elsewhere = np.hypot(columns - box.x, rows - box.y) > 1.5 * max(box.width, box.height)
    may_have_twin = (
        max(field.width, field.height) > ELONGATED * min(field.width, field.height)
        or field.width * field.height < PART * image.shape[0] * image.shape[1]
        or max(box.width, box.height) < SMALL_DISC * locator.size
        or float((heat * elsewhere).max()) > FAINT_PEAK
    )
    return Location(disc, field, peak, float(expit(side)) if wide else None, may_have_twin)


def far_halves(image: np.ndarray, disc: Window) -> list[np.ndarray]:
    """Return the halves of the picture, one across and one down, that lie beyond `disc`."""

    def beyond(centre: float, extent: float, length: int) -> slice:
        if centre < length / 2:
            return slice(int(max(length / 2, centre + extent / 2)), None)
        return slice(max(0, int(min(length / 2, centre - extent / 2))))

    height, width = image.shape[:2]
    halves = image[:, beyond(disc.x, disc.width, width)], image[beyond(disc.y, disc.height, height)]
    return [half for half in halves if min(half.shape[:2]) > max(disc.width, disc.height)]


def segment(
    image: np.ndarray, start: Window, segmenter: DiscNetwork, leeway: float = np.inf
) -> Segmentation:
    """Outline the disc near `start`, cropping again until it sits as the segmenter likes it.

    The window follows the disc's width and height, which undoes a squashed photograph. It
    stays within a factor of `leeway` of the start's, or atrophy beside the disc would draw it on.
    """
    disc, size = start, np.array([start.width, start.height])
    for attempt in range(MAX_PASSES):
        found = segment_within(image, disc.grown(MARGIN), segmenter)
        before, disc = disc, found.disc
        disc = Window(
            disc.x, disc.y, *np.clip([disc.width, disc.height], size / leeway, size * leeway)
        )
        shift = [(disc.x - before.x) / disc.width, (disc.y - before.y) / disc.height]
        growth = [disc.width / before.width - 1, disc.height / before.height - 1]
        if np.abs([*shift, *growth]).max() < SETTLED and (attempt or not segmenter.thorough):
            break
    return found


def segment_within(image: np.ndarray, window: Window, segmenter: DiscNetwork) -> Segmentation:
    """Outline disc and cup in one pass over `window`."""
    maps, evidence, _ = segmenter(window.crop(image, segmenter.size, extend=True))
    maps = cv2.resize(maps, (MASK_SIZE, MASK_SIZE), interpolation=cv2.INTER_CUBIC).clip(0, 1)
    return Segmentation(window, maps, evidence)


def _box(region: np.ndarray) -> Window:
    """The box of the region's ellipse, which a stray pixel does not move."""
    moments = cv2.moments(region, binaryImage=True)
    if (area := moments["m00"]) < 9:
        raise MeasurementError(NO_DISC)
    width, height = (4 * np.sqrt(moments[key] / area + 1 / 12) for key in ("mu20", "mu02"))
    return Window(moments["m10"] / area + 0.5, moments["m01"] / area + 0.5, width, height)
