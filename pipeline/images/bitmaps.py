"""The formats that one library call decodes: PNG, BMP, WebP, PPM, JPEG 2000 and HEIF."""

import io
import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

from pipeline.images.limits import check_single, check_size
from pipeline.images.raster import Raster

Image.MAX_IMAGE_PIXELS = None  # `check_size` takes its place, with a higher limit
warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")  # remarks on odd EXIF blocks


def read_bitmap(path: Path, kind: str) -> Raster:
    """Decode a PNG, BMP, WebP or PPM file."""
    with Image.open(path, formats=[kind]) as image:
        check_size(*image.size)
        check_single(getattr(image, "n_frames", 1))
        image.verify()  # decoding alone does not look at a PNG's checksums
    with Image.open(path, formats=[kind]) as image:
        if not (bits := _deep_bits(image)):
            return from_pillow(image)
        # Pillow keeps only the high byte of 16-bit colour.
        flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
        samples = cv2.imdecode(np.fromfile(path, np.uint8), flags)
        if samples is None:
            raise ValueError("its pixels cannot be decoded")
        return Raster(samples, bits=bits, orientation=orientation_of(image))


def from_pillow(image: Image.Image) -> Raster:
    """Take the pixels of a Pillow image in any mode, and leave the image as it is."""
    check_size(*image.size)
    image.load()
    mode = "RGBA" if image.has_transparency_data else "RGB"
    as_it_is = image.mode in (mode, "F") or image.mode.startswith("I")
    samples = np.asarray(image if as_it_is else image.convert(mode))
    return Raster(samples, orientation=orientation_of(image))


def orientation_of(image: Image.Image) -> int:
    """Return the EXIF orientation. A block that cannot be parsed says nothing, as in a viewer."""
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # Pillow's parser raises nearly every kind of error
        return 1


def decode_jpeg_2000(data: bytes) -> Raster:
    """Decode a JPEG 2000 file or codestream."""
    from imagecodecs import jpeg2k_decode

    with Image.open(io.BytesIO(data), formats=["JPEG2000"]) as header:
        check_size(*header.size)
        is_cmyk = header.mode == "CMYK"
    first_depth = data[data.index(b"\xff\x4f\xff\x51") + 42]  # in the segment that gives the size
    samples = jpeg2k_decode(data, planar=False, numthreads=1)
    return Raster(samples, "cmyk" if is_cmyk else "plain", bits=(first_depth & 0x7F) + 1)


def read_heif(path: Path) -> Raster:
    """Decode a phone's HEIC file, which the decoder turns upright."""
    from pi_heif import open_heif

    heif = open_heif(path)
    check_size(*heif.size)
    check_single(len(heif))
    return Raster(np.array(heif))


def _deep_bits(image: Image.Image) -> int | None:
    tiles = getattr(image, "tile", [])
    if tiles and tiles[0].codec_name == "ppm" and (white := tiles[0].args[-1]) > 255:
        return white.bit_length()
    return 16 if ";16B" in f"{image.mode}{tiles}" else None
