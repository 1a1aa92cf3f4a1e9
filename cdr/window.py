"""Rectangles of a photograph, and the way back from a crop to the photograph's own pixels."""

from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True)
class Window:
    """A centre and a size in pixels, measured from the image's top left corner.

    It may reach past the image.
    """

    x: float
    y: float
    width: float
    height: float

    @classmethod
    def whole(cls, image: np.ndarray) -> "Window":
        """Return the window of a whole image."""
        height, width = image.shape[:2]
        return cls(width / 2, height / 2, width, height)

    @classmethod
    def around(cls, mask: np.ndarray) -> "Window":
        """Return the smallest window that holds a mask's region."""
        left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
        return cls(left + width / 2, top + height / 2, width, height)

    def grown(self, factor: float) -> "Window":
        """Return a window with the same centre, and `factor` times the size."""
        return Window(self.x, self.y, self.width * factor, self.height * factor)

    def scaled(self, across: float, down: float) -> "Window":
        """The same place in a resized copy of the image."""
        return Window(self.x * across, self.y * down, self.width * across, self.height * down)

    def locate(self, inner: "Window", size: int) -> "Window":
        """Where in the image `inner` lies, which was found in this window's crop of `size`."""
        moved = inner.scaled(self.width / size, self.height / size)
        left, top = self.x - self.width / 2, self.y - self.height / 2
        return Window(left + moved.x, top + moved.y, moved.width, moved.height)

    def within(self, other: "Window", size: int) -> "Window":
        """The reverse of `locate`: where `other` lies in this window's crop of `size`."""
        left, top = self.x - self.width / 2, self.y - self.height / 2
        moved = Window(other.x - left, other.y - top, other.width, other.height)
        return moved.scaled(size / self.width, size / self.height)

    def crop(self, image: np.ndarray, size: int, *, extend: bool = False) -> np.ndarray:
        """A square picture of the window. Past the image it is black, or its edge extended."""
        left, top = self.x - self.width / 2, self.y - self.height / 2
        x0, x1 = np.clip([left - 2, left + self.width + 3], 0, image.shape[1] - 1).astype(int)
        y0, y1 = np.clip([top - 2, top + self.height + 3], 0, image.shape[0] - 1).astype(int)
        part = image[y0 : y1 + 1, x0 : x1 + 1]
        extent = np.array(part.shape[1::-1])
        step = np.array([self.width, self.height]) / size
        # Warping alone would alias, so a large part is first averaged down.
        shrunk = np.maximum(1, np.round(extent / np.maximum(1, step / 1.5))).astype(int)
        part, zoom = resize(part, *shrunk), shrunk / extent
        across, down = step * zoom
        dx, dy = (np.array([left - x0, top - y0]) + step / 2) * zoom - 0.5
        return cv2.warpAffine(
            part,
            np.array([[across, 0, dx], [0, down, dy]]),
            (size, size),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE if extend else cv2.BORDER_CONSTANT,
        )

    def paste(self, mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """A mask drawn on this window's crop, in the pixels of an image of `shape`."""
        across, down = self.width / mask.shape[1], self.height / mask.shape[0]
        dx, dy = self.x - (self.width - across + 1) / 2, self.y - (self.height - down + 1) / 2
        matrix = np.array([[across, 0, dx], [0, down, dy]])
        return cv2.warpAffine(mask, matrix, (shape[1], shape[0]), flags=cv2.INTER_NEAREST)


def resize(image: np.ndarray, width: int, height: int) -> np.ndarray:
    """Resize without aliasing."""
    # OpenCV halves several times faster than it averages by any other factor.
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        rows, columns = image.shape[0] // 2, image.shape[1] // 2
        image = cv2.resize(
            image[: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA
        )
    return cv2.resize(image, (int(width), int(height)), interpolation=cv2.INTER_LINEAR)
