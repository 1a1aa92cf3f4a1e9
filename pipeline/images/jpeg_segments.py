"""A JPEG stream taken apart, so that no fault in its metadata reaches the decoder."""

import re
import struct
from dataclasses import dataclass

from PIL import Image

from pipeline.images.bitmaps import orientation_of

START, END = b"\xff\xd8", b"\xff\xd9"
JFIF, EXIF, ADOBE, COMMENT, SCAN = 0xE0, 0xE1, 0xEE, 0xFE, 0xDA
LOSSLESS, JPEG_LS = 0xC3, 0xF7
FRAMES = {*range(0xC0, 0xD0), JPEG_LS} - {0xC4, 0xC8, 0xCC}
MARKER = re.compile(rb"\xff([^\x00\xff])")


@dataclass(frozen=True)
class Stream:
    """What a JPEG's header says, and `body`, which is the stream without its metadata.

    `transform` is in Adobe's code: 0 for RGB or CMYK, 1 for YCbCr and 2 for YCCK. It is None if
    the stream does not say.
    """

    body: bytes
    process: int
    bits: int
    width: int
    height: int
    channels: int
    transform: int | None
    orientation: int

    def encoded(self, transform: int) -> bytes:
        """Return a stream that decoders take to be in the given colour space."""
        return START + b"\xff\xee\0\x0eAdobe\0\x64\0\0\0\0" + bytes([transform]) + self.body


def parse(data: bytes) -> Stream:
    """Read the segments up to the first scan, passing over any stray bytes between them."""
    kept, metadata, position = [], [], len(START)
    while (found := MARKER.search(data, position)) and found[1][0] != SCAN:
        if found[0] in (START, END):  # what follows could be an embedded thumbnail
            raise ValueError("its header is out of order")
        code = found[1][0]
        position = found.end() + int.from_bytes(data[found.end() : found.end() + 2])
        if 0xE0 <= code <= 0xEF or code == COMMENT:
            metadata.append((code, data[found.end() + 2 : position]))
        else:
            kept.append(data[found.start() : position])
    frame = next((segment for segment in kept if segment[1] in FRAMES), None)
    if not found or not frame:
        raise ValueError("it ends before its picture begins")
    bits, height, width, channels = struct.unpack_from(">BHHB", frame, 4)
    body = b"".join([*kept, memoryview(data)[found.start() :]])
    transform = _transform(metadata, frame[10:])
    return Stream(body, frame[1], bits, width, height, channels, transform, _orientation(metadata))


def _payloads(metadata: list[tuple[int, bytes]], code: int, name: bytes) -> list[bytes]:
    return [data[len(name) :] for its, data in metadata if its == code and data.startswith(name)]


def _transform(metadata: list[tuple[int, bytes]], components: bytes) -> int | None:
    """Weigh the signs in the order that libjpeg does."""
    names, sampling = components[::3], components[1::3]
    if len(names) == 3 and _payloads(metadata, JFIF, b"JFIF\0"):
        return 1
    if adobe := [data[6] for data in _payloads(metadata, ADOBE, b"Adobe") if len(data) > 6]:
        return adobe[-1]
    if len(names) != 3 or names == b"RGB":
        return 0
    return 1 if len(set(sampling)) > 1 else None  # only chroma is ever subsampled


def _orientation(metadata: list[tuple[int, bytes]]) -> int:
    holder = Image.Image()
    if exif := _payloads(metadata, EXIF, b"Exif\0\0"):
        holder.info["exif"] = b"".join(exif)
    if xmp := _payloads(metadata, EXIF, b"http://ns.adobe.com/xap/1.0/\0"):
        holder.info["xmp"] = xmp[-1]
    return orientation_of(holder)
