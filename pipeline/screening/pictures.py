"""Each eye's pictures and outlines, as the gallery and the review page show them."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from cdr.errors import MeasurementError
from cdr.geometry import CUP, RIM, outlines
from cdr.registration import register
from cdr.window import Window, resize
from features.disc.segmentation import MASK_SIZE, Segmentation
from features.heat_maps import heat_layer
from pipeline.core.errors import UnreadableImageError
from pipeline.core.files import write_image, write_text
from pipeline.core.records import read_record, to_json
from pipeline.images.reading import Photo, read_photo

PREVIEW_SIDE = 640
HEAT_SIZE = 48
OUTLINE_POINTS = 48

Polygon = list[list[float]]


@dataclass(frozen=True)
class Outlines:
    """Points around the disc and the cup, in the pixels of a close-up of `MASK_SIZE`.

    `window` is where that close-up lies in the upright file, whose height and width are `shape`.
    0.2.0 recorded neither.
    """

    disc: Polygon
    cup: Polygon
    window: Window | None = None
    shape: tuple[int, int] | None = None
    format: int = 1


@dataclass(frozen=True)
class EyePictures:
    """A folder with a preview of each photograph, and more for each gradable one."""

    path: Path

    def save_preview(self, name: str, pixels: np.ndarray) -> None:
        """Write a small copy of the whole photograph."""
        height, width = pixels.shape[:2]
        zoom = min(1, PREVIEW_SIDE / max(height, width))
        preview = resize(pixels, max(1, round(width * zoom)), max(1, round(height * zoom)))
        write_image(self.path / f"{name}-photo.jpg", preview)

    def save_disc(self, name: str, photo: Photo, found: Segmentation, heat: np.ndarray) -> None:
        """Write the close-up, outlines and heat map. All eyes' heat is on one scale."""
        close_up, mask = found.window.crop(photo.pixels, MASK_SIZE), found.mask
        gain = min(4, 245 / max(1, int(close_up.max())))
        write_image(self.path / f"{name}-disc.jpg", cv2.convertScaleAbs(close_up, alpha=gain))
        place = in_file(found.window, photo), (photo.height, photo.width)
        shapes = Outlines(_polygon(mask >= RIM), _polygon(mask == CUP), *place)
        write_text(self.path / f"{name}.json", to_json(shapes))
        write_image(self.path / f"{name}-heat.png", heat_layer(heat, HEAT_SIZE, 1))

    def whole(self) -> tuple[set[str], set[str]]:
        """Return the names of the eyes that have their preview, and of those that have it all."""
        files = [path.name for path in self.path.iterdir()]
        previews, *rest = (
            {file.removesuffix(kind) for file in files if file.endswith(kind)}
            for kind in ("-photo.jpg", "-disc.jpg", "-heat.png", ".json")
        )
        return previews, previews.intersection(*rest)

    def aligned(self, name: str, baseline: str) -> str:
        """Return the file of one close-up registered onto another, or "" if that cannot be done."""
        target = self._aligned(name, baseline)
        if not target.exists():
            try:
                moving, fixed = (
                    read_photo(self.path / f"{one}-disc.jpg").pixels for one in (name, baseline)
                )
                write_image(target, register(moving, fixed))
            except (MeasurementError, UnreadableImageError):
                return ""
        return target.name

    def aligned_already(self, name: str, baseline: str) -> str:
        """Return what `aligned` has written, or "". A first visit needs no aligning."""
        target = self._aligned(name, baseline)
        return f"{name}-disc.jpg" if name == baseline else target.name if target.exists() else ""

    def _aligned(self, name: str, baseline: str) -> Path:
        return self.path / f"{name}-on-{baseline}.jpg"

    def outlines(self, name: str) -> Outlines | None:
        """Read the model's outlines of an eye, if it has any."""
        path = self.path / f"{name}.json"
        return read_record(path, Outlines) if name and path.exists() else None


def in_file(window: Window, photo: Photo) -> Window:
    """Return a window of the decoded pixels in those of the file, which may be larger."""
    height, width = photo.pixels.shape[:2]
    return window.scaled(photo.width / width, photo.height / height)


def _polygon(region: np.ndarray) -> Polygon:
    if not (found := outlines(region)):
        return []
    points = max(found, key=len)
    chosen = np.linspace(0, len(points), OUTLINE_POINTS, endpoint=False).astype(int)
    return (points[chosen] + 0.5).tolist()
