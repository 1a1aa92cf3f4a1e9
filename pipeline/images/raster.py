"""A picture as a decoder hands it over, and the one way from there to upright, 8-bit RGB."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from PIL import Image

from pipeline.core.errors import UnreadableImageError

Colour = Literal["plain", "inverted", "ycbcr", "cmyk"]
# For each EXIF orientation: whether to swap the axes, and then OpenCV's code for the flip.
TURNS: dict[int, tuple[bool, int | None]] = {
    2: (False, 1), 3: (False, -1), 4: (False, 0),
    5: (True, None), 6: (True, 1), 7: (True, -1), 8: (True, 0),
}  # fmt: skip


@dataclass(frozen=True)
class Raster:
    """Stored samples, and what their file says about them.

    Parameters
    ----------
    samples : ndarray
        Height x width, with or without an axis of channels. A last channel of alpha may follow
        plain or inverted samples.
    colour : {"plain", "inverted", "ycbcr", "cmyk"}
        What the channels mean. "plain" is grey or RGB, and in "inverted" zero is white.
    bits : int, optional
        The depth that the file declares.
    orientation : int
        The EXIF orientation that is still to be applied.
    full_size : tuple of int, optional
        The stored width and height, if the decoder has already seen to any reduction.
    """

    samples: np.ndarray
    colour: Colour = "plain"
    bits: int | None = None
    orientation: int = 1
    full_size: tuple[int, int] | None = None

    @property
    def size(self) -> tuple[int, int]:
        """The width and height of the whole picture when upright."""
        width, height = self.full_size or (self.samples.shape[1], self.samples.shape[0])
        return (height, width) if self.orientation in (5, 6, 7, 8) else (width, height)

    def to_rgb(self) -> np.ndarray:
        """Return the picture as upright, 8-bit RGB, with anything transparent in black."""
        samples, alpha = np.atleast_3d(self.samples), None
        if samples.shape[2] in (2, 4) and self.colour != "cmyk":
            samples, alpha = samples[..., :-1], eight_bit(samples[..., -1], self.bits)
        pixels = _as_rgb(eight_bit(samples, self.bits), self.colour)
        if alpha is not None:
            pixels = cv2.multiply(pixels, cv2.merge([alpha] * 3), scale=1 / 255)
        swap, flip = TURNS.get(self.orientation, (False, None))
        pixels = cv2.transpose(pixels) if swap else pixels
        return pixels if flip is None else cv2.flip(pixels, flip)


def reduction(width: int, height: int, min_side: int | None) -> int:
    """Return the largest of 1, 2, 4 and 8 that leaves the shorter side `min_side` long."""
    return next((f for f in (8, 4, 2) if min_side and min(width, height) >= f * min_side), 1)


def eight_bit(samples: np.ndarray, bits: int | None = None) -> np.ndarray:
    """Scale samples to 0 to 255, by their declared depth or else by the range that they use."""
    # A file that claims its whole word says nothing: cameras store 12 bits in 16.
    declared = 2**bits - 1 if bits and bits < 8 * samples.itemsize else None
    if samples.dtype == np.uint8 and not declared:
        return np.ascontiguousarray(samples)
    if samples.dtype.kind not in "buif":
        raise UnreadableImageError(f"its values are of type {samples.dtype}, and not pixels")
    top = float(samples.max())
    if samples.dtype.kind == "u" and samples.itemsize <= 2:
        values, overshoot = samples.astype(samples.dtype.newbyteorder("="), copy=False), 1.0
    else:  # resampling and sharpening push computed values a little past black and white
        values, overshoot = np.maximum(samples, 0, dtype=np.float32), 1.5
    if not (top <= 65535 * overshoot and samples.min() >= -top / 4):
        raise UnreadableImageError(
            f"its values run from {samples.min():.3g} to {top:.3g}, "
            "and not from 0 to 1, 255, 4095 or 65535"
        )
    whites = (declared or 1, 255, 4095, 65535)
    white = next(white for white in whites if top <= white * overshoot)
    return cv2.convertScaleAbs(values, alpha=255 / white)


def _as_rgb(pixels: np.ndarray, colour: Colour) -> np.ndarray:
    if colour == "cmyk":
        size = pixels.shape[1], pixels.shape[0]
        return np.asarray(Image.frombytes("CMYK", size, pixels.tobytes()).convert("RGB"))
    if colour == "inverted":
        pixels = 255 - pixels
    if pixels.ndim == 2 or pixels.shape[2] == 1:
        return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
    if colour == "ycbcr":
        return cv2.cvtColor(np.take(pixels, [0, 2, 1], axis=2), cv2.COLOR_YCrCb2RGB)
    return pixels
