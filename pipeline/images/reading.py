"""The one reader: any supported file to upright, 8-bit RGB."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import simplejpeg
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from cdr.window import resize
from pipeline.core.errors import UnreadableImageError
from pipeline.images import dicom
from pipeline.images.limits import MAX_BYTES, check_size

VERSION = 1  # raise it when a change to the reader gives any file other pixels
FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "JPEG2000", "PPM")
Image.MAX_IMAGE_PIXELS = None  # `check_size` takes its place, with a higher limit

ImageSource = str | os.PathLike[str] | np.ndarray


@dataclass(frozen=True)
class Photo:
    """`width` and `height` are the upright file's; `pixels` may have been decoded smaller."""

    pixels: np.ndarray
    width: int
    height: int
    format: str


def read_photo(source: ImageSource, *, min_side: int | None = None) -> Photo:
    """Read a file, or take an RGB array.

    With `min_side`, the picture is halved up to three times while its shorter side stays that long.
    JPEG does this while decoding, at a fraction of the cost.
    """
    if isinstance(source, np.ndarray):
        return _finish(source, "array", min_side)
    try:
        return _read_file(Path(source), min_side)
    except UnreadableImageError:
        raise
    except UnidentifiedImageError as error:
        raise UnreadableImageError(
            "not a JPEG, PNG, TIFF, BMP, WebP, JPEG 2000 or DICOM image"
        ) from error
    except MemoryError as error:
        raise UnreadableImageError("there is not enough memory to decode it") from error
    except Exception as error:  # decoders raise nearly every kind of error on damaged files
        cause = getattr(error, "strerror", None) or f"the file is damaged or cut short ({error})"
        raise UnreadableImageError(cause) from error


def check_file(path: Path) -> None:
    if not path.is_file():
        raise UnreadableImageError("no such file")
    size = path.stat().st_size
    if size == 0:
        raise UnreadableImageError("the file is empty")
    if size > MAX_BYTES:
        raise UnreadableImageError(f"the file is over the limit of {MAX_BYTES // 10**9} GB")


def _read_file(path: Path, min_side: int | None) -> Photo:
    check_file(path)
    if dicom.is_dicom(path):
        return _finish(dicom.read_pixels(path), "DICOM", min_side)
    with Image.open(path, formats=FORMATS) as image:
        check_size(*image.size)
        kind = image.format or ""
        if kind in ("JPEG", "MPO") and image.mode != "CMYK":
            return _read_jpeg(path, image, min_side)
        deep = kind == "JPEG2000" or ";16" in f"{image.mode}{image.tile}"
        ImageOps.exif_transpose(image, in_place=True)  # also decodes, so a cut file fails here
        if deep:  # Pillow keeps only the high byte of 16-bit colour
            flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH
            pixels: Any = cv2.imdecode(np.fromfile(path, np.uint8), flags)
            return _finish(pixels[..., ::-1], kind, min_side)
        mode = "RGBA" if image.has_transparency_data else "RGB"
        plain = image.mode in (mode, "I", "F")
        return _finish(np.asarray(image if plain else image.convert(mode)), kind, min_side)


def _read_jpeg(path: Path, header: Image.Image, min_side: int | None) -> Photo:
    width, height = header.size
    factor = _reduction(width, height, min_side)
    smallest = {"min_width": -(-width // factor), "min_height": -(-height // factor)}
    data = path.read_bytes()
    try:
        # Unlike Pillow and OpenCV, this decoder reports missing data instead of painting it grey.
        pixels = simplejpeg.decode_jpeg(data, **smallest)
    except ValueError as error:
        if any(word in str(error).lower() for word in ("premature", "bad ", "instead of")):
            raise
        pixels = np.asarray(header.convert("RGB"))  # a camera's quirk, with the picture whole
    orientation = header.getexif().get(ExifTags.Base.Orientation, 1)
    if orientation != 1:
        turned = Image.fromarray(pixels)
        turned.getexif()[ExifTags.Base.Orientation] = orientation
        pixels = np.asarray(ImageOps.exif_transpose(turned))
        if orientation in (5, 6, 7, 8):
            width, height = height, width
    return Photo(pixels, width, height, "JPEG")


def _finish(pixels: np.ndarray, kind: str, min_side: int | None) -> Photo:
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4):
        raise UnreadableImageError(f"an array of shape {pixels.shape} is not height x width x RGB")
    height, width, channels = pixels.shape
    check_size(width, height)
    if channels == 4:  # what is transparent counts as the black border
        alpha = cv2.merge([_eight_bit(pixels[..., 3])] * 3)
        pixels = cv2.multiply(_eight_bit(pixels[..., :3]), alpha, scale=1 / 255)
    pixels = _eight_bit(pixels)
    if channels == 1:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
    if (factor := _reduction(width, height, min_side)) > 1:
        pixels = resize(pixels, width // factor, height // factor)
    return Photo(pixels, width, height, kind)


def _eight_bit(pixels: np.ndarray) -> np.ndarray:
    if pixels.dtype == np.uint8:
        return np.ascontiguousarray(pixels)
    if not np.isfinite(top := pixels.max()) or pixels.min() < 0 or top > 65535:
        raise UnreadableImageError("its pixel values are not between 0 and 65535")
    # Cameras store 12 bits in 16 without saying so, and arrays come as 0 to 1 or 0 to 255.
    white = next(white for white in (1, 255, 4095, 65535) if top <= white)
    values = pixels if pixels.dtype == np.uint16 else pixels.astype(np.float32)
    return cv2.convertScaleAbs(values, alpha=255 / white)


def _reduction(width: int, height: int, min_side: int | None) -> int:
    return next((f for f in (8, 4, 2) if min_side and min(width, height) >= f * min_side), 1)
