"""JPEG in all its kinds, alone or inside DICOM: baseline, progressive, 12-bit, lossless and LS."""

import io
import re

import numpy as np
import simplejpeg
from PIL import Image

from pipeline.core.errors import UnreadableImageError
from pipeline.images.jpeg_segments import END, JPEG_LS, LOSSLESS, Stream, parse
from pipeline.images.limits import check_size
from pipeline.images.raster import Colour, Raster, eight_bit, reduction

LOSSY = {0xC0, 0xC1, 0xC2, 0xC9, 0xCA}
LOST_DATA = re.compile(r"premature|bad |instead of|inconsistent", re.IGNORECASE)
STRAY_BYTES = re.compile(r"(\d+) extraneous bytes")
MAX_STRAY_BYTES = 16


def decode_jpeg(data: bytes, min_side: int | None = None, tagged: Colour | None = None) -> Raster:
    """Decode a stream. `tagged` is the colour space that its container claims, if it has one."""
    stream = parse(data)
    check_size(stream.width, stream.height)
    if stream.process in (LOSSLESS, JPEG_LS):
        return _lossless(stream, data, tagged or "plain")
    if stream.process not in LOSSY:
        raise UnreadableImageError("hierarchical and arithmetic lossless JPEG are not supported")
    transform = stream.transform
    if transform is None and tagged == "plain":  # cameras tag YCbCr as RGB, but some mean it
        stored = _strict(stream, 0, 8, "RGB") if stream.bits == 8 else _lenient(stream, 0)
        transform = int(looks_like_ycbcr(stored, stream.bits))
    elif transform is None:
        transform = 1
    colour: Colour = "inverted" if tagged == "inverted" else "plain"
    if stream.bits != 8:
        return Raster(_lenient(stream, transform), colour, stream.bits, stream.orientation)
    if stream.channels == 4:
        _strict(stream, transform, 8, "CMYK")
        with Image.open(io.BytesIO(stream.encoded(transform))) as image:
            return Raster(np.asarray(image), "cmyk", orientation=stream.orientation)
    factor = reduction(stream.width, stream.height, min_side)
    samples = _strict(stream, transform, factor, "RGB")
    return Raster(samples, colour, 8, stream.orientation, (stream.width, stream.height))


def _lossless(stream: Stream, data: bytes, colour: Colour) -> Raster:
    """Decode a stream that stores its channels as they were given, whatever they mean."""
    if stream.process == JPEG_LS:
        from imagecodecs import jpegls_decode

        samples = jpegls_decode(data)
    elif stream.bits == 8:
        samples = _strict(stream, 0, 1, "RGB" if stream.channels == 3 else "GRAY")
    else:
        samples = _lenient(stream, 0)
    if stream.channels == 3 and stream.transform not in (None, int(colour == "ycbcr")):
        colour = "ycbcr" if looks_like_ycbcr(samples, stream.bits) else "plain"
    return Raster(samples, colour, stream.bits, stream.orientation)


def _strict(stream: Stream, transform: int, factor: int, colours: str) -> np.ndarray:
    """Decode 8 bits with the one decoder that reports missing data, where others paint it grey."""
    data = stream.encoded(transform)
    width, height = -(-stream.width // factor), -(-stream.height // factor)
    try:
        return simplejpeg.decode_jpeg(data, colours, min_width=width, min_height=height)
    except ValueError as error:
        if _is_damage(str(error), stream.body):
            raise
    return _lenient(stream, transform)  # a camera's quirk, with the picture whole


def _is_damage(complaint: str, body: bytes) -> bool:
    if stray := STRAY_BYTES.search(complaint):
        # Cameras leave a few bytes, or padding. Other data is left over when the decoder lost step.
        count, end = int(stray[1]), body.find(END)
        return count > MAX_STRAY_BYTES and len(set(body[max(end - count, 0) : end])) > 1
    return bool(LOST_DATA.search(complaint))


def _lenient(stream: Stream, transform: int) -> np.ndarray:
    from imagecodecs import jpeg8_decode

    samples = jpeg8_decode(stream.encoded(transform))
    # This decoder paints whatever is missing in exactly middle grey.
    if END not in stream.body or (samples[-1, -8:] == 2 ** (stream.bits - 1)).all():
        raise ValueError("the end of its picture is missing")
    return samples


def looks_like_ycbcr(samples: np.ndarray, bits: int) -> bool:
    """Tell YCbCr from RGB by the pixels, for a file whose own word cannot be taken.

    Taken for YCbCr, a true RGB fundus turns green, and its black border to impossible colours.
    """
    step = max(len(samples) // 64, 1)
    few = eight_bit(samples[::step, ::step], bits)
    luma, cb, cr = np.moveaxis(few - np.array([0, 128, 128]), 2, 0)
    rgb = np.stack([luma + 1.402 * cr, luma - 0.344 * cb - 0.714 * cr, luma + 1.772 * cb])
    impossible = (np.abs(rgb - 127.5) > 140).any(axis=0).mean()
    return bool(impossible < 0.02 and rgb[1].mean() < rgb[0].mean() + 15)
