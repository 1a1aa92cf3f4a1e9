"""The one reader: any supported file or picture to upright, 8-bit RGB."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from cdr.window import resize
from pipeline.core.errors import InputError, UnreadableImageError
from pipeline.images.bitmaps import decode_jpeg_2000, from_pillow, read_bitmap, read_heif
from pipeline.images.formats import format_of
from pipeline.images.jpeg import decode_jpeg
from pipeline.images.limits import MAX_BYTES, check_size
from pipeline.images.raster import Raster, reduction

VERSION = 2  # raise it when a change to the reader gives any file other pixels


@dataclass(frozen=True)
class DecodedFile:
    """A file's whole picture, which `read_photo` reads as it would read the file."""

    pixels: np.ndarray
    format: str
    seconds: float  # that the decoding took


ImageSource = str | os.PathLike[str] | np.ndarray | Image.Image | DecodedFile


@dataclass(frozen=True)
class Photo:
    """`width` and `height` are the upright file's; `pixels` may have been decoded smaller."""

    pixels: np.ndarray
    width: int
    height: int
    format: str


def read_photo(source: ImageSource, *, min_side: int | None = None) -> Photo:
    """Read a photograph as every command does.

    Parameters
    ----------
    source : path, ndarray or PIL.Image.Image
        A JPEG, PNG, TIFF, BMP, WebP, HEIC, JPEG 2000, PPM or DICOM file with any ending, or a
        picture in memory. An array is grey, RGB or RGBA with its channels last, and its values
        run from 0 to 1, 255, 4095 or 65535.
    min_side : int, optional
        Halve the picture, up to three times, while its shorter side stays this long. JPEG does
        this while decoding, at a fraction of the cost.

    Returns
    -------
    Photo
        `pixels` is an upright array of height x width x RGB in 8 bits. `width` and `height` are
        those of the whole picture, before any halving, and `format` names the kind of file.

    Raises
    ------
    InputError
        If the file is missing, damaged, over a limit or of an unsupported kind.

    Examples
    --------
    >>> import pipeline
    >>> photo = pipeline.read_photo("photos/eye.jpg", min_side=300)
    >>> photo.format, photo.width, photo.pixels.shape
    ('JPEG', 705, (353, 353, 3))
    """
    check_source(source)
    try:
        raster, kind = _decode(source, min_side)
        width, height = raster.size
        check_size(width, height)
        pixels = raster.to_rgb()
        if not raster.full_size and (factor := reduction(width, height, min_side)) > 1:
            pixels = resize(pixels, width // factor, height // factor)
    except (UnreadableImageError, ImportError):  # a broken installation is no fault of the file's
        raise
    except MemoryError as error:
        raise UnreadableImageError("there is not enough memory to decode it") from error
    except Exception as error:  # decoders raise nearly every kind of error on damaged files
        cause = getattr(error, "strerror", None) or f"the file is damaged or cut short ({error})"
        raise UnreadableImageError(cause) from error
    return Photo(pixels, width, height, kind)


def decodes_whole(path: Path) -> bool:
    """Tell whether a file's decoder always makes the whole picture, however little is wanted."""
    try:
        # DICOM may hold a JPEG.
        return path.is_file() and format_of(path) not in ("JPEG", "DICOM", "")
    except OSError:
        return False


def decoded(path: Path) -> DecodedFile:
    """Decode such a file, to be read at several sizes."""
    started, photo = time.perf_counter(), read_photo(path)
    return DecodedFile(photo.pixels, photo.format, time.perf_counter() - started)


def check_source(source: object) -> None:
    """Refuse an object that is neither a path nor a picture."""
    if not isinstance(source, str | os.PathLike | np.ndarray | Image.Image | DecodedFile):
        raise InputError(
            f"A photograph is a path, a NumPy array or a Pillow image; not {type(source).__name__}."
        )


def check_file(path: Path) -> None:
    """Refuse a file that is missing, empty or over the limit."""
    if not path.is_file():
        raise UnreadableImageError("no such file")
    size = path.stat().st_size
    if size == 0:
        raise UnreadableImageError("the file is empty")
    if size > MAX_BYTES:
        raise UnreadableImageError(f"the file is over the limit of {MAX_BYTES // 10**9} GB")


def _decode(source: ImageSource, min_side: int | None) -> tuple[Raster, str]:
    if isinstance(source, DecodedFile):  # a user's extractor may write on its pixels
        return Raster(source.pixels.copy()), source.format
    if isinstance(source, Image.Image):
        return from_pillow(source), "array"
    if isinstance(source, np.ndarray):
        if source.ndim < 2 or source.shape[2:] not in ((), (1,), (3,), (4,)):
            raise UnreadableImageError(
                f"an array of shape {source.shape} is not height x width x RGB"
            )
        return Raster(source), "array"
    check_file(path := Path(source))
    kind = format_of(path)
    return _decode_file(path, kind, min_side), kind


def _decode_file(path: Path, kind: str, min_side: int | None) -> Raster:
    match kind:
        case "JPEG":
            return decode_jpeg(path.read_bytes(), min_side)
        case "PNG" | "BMP" | "WEBP" | "PPM":
            return read_bitmap(path, kind)
        case "JPEG2000":
            return decode_jpeg_2000(path.read_bytes())
        case "HEIF":
            return read_heif(path)
        case "TIFF":
            from pipeline.images.tiff import read_tiff

            return read_tiff(path)
        case "DICOM":
            from pipeline.images.dicom_pixels import read_dicom

            return read_dicom(path, min_side)
        case "":
            raise UnreadableImageError("not a JPEG, PNG, TIFF, DICOM or other supported image")
    raise UnreadableImageError(f"{kind} files are not supported; export a JPEG or TIFF")
