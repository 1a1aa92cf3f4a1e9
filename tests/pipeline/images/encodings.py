"""Every way of storing a picture that the reader supports, each as a function to bytes."""

import io
from collections.abc import Callable
from typing import NamedTuple

import imagecodecs as codecs
import numpy as np
import tifffile
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate
from pydicom.pixels import convert_color_space

from tests.helpers import dicom

ADOBE_YCBCR = b"\xff\xee\x00\x0eAdobe\x00\x64\0\0\0\0\x01"


class Encoding(NamedTuple):
    write: Callable
    loss: float = 0  # the mean difference that is allowed, in 255ths
    prepare: Callable = np.ascontiguousarray


def grey(rgb):
    return np.ascontiguousarray(rgb[..., 1])


def few_colours(rgb):
    return np.asarray(Image.fromarray(rgb).quantize(200).convert("RGB"))


def deep(pixels, bits=16):
    return np.round(pixels * ((2**bits - 1) / 255)).astype(np.uint16)


def ycbcr(rgb):
    return convert_color_space(rgb, "RGB", "YBR_FULL")


def with_channel(pixels, value):
    return np.dstack([pixels, np.full(pixels.shape[:2], value, pixels.dtype)])


def pillow(pixels, kind, mode=None, **options):
    image = Image.fromarray(pixels).convert(mode, palette=Image.Palette.ADAPTIVE)
    image.save(out := io.BytesIO(), kind, **options)
    return out.getvalue()


def jpeg(pixels, mode=None, **options):
    return pillow(pixels, "JPEG", mode, quality=95, **options)


def with_header(stream, header):
    """The JPEG with `header` in place of its first segment."""
    return stream[:2] + header + stream[4 + int.from_bytes(stream[4:6]) :]


def unmarked_rgb(pixels):
    """A true RGB stream in which nothing says so."""
    stream = with_header(jpeg(pixels, keep_rgb=True), b"")
    stream = stream.replace(b"R\x11\0G\x11\0B\x11\0", b"\1\x11\0\2\x11\0\3\x11\0", 1)
    return stream.replace(b"\3R\0G\0B\0", b"\3\1\0\2\0\3\0", 1)


def lossless_jpeg(pixels, bits=8):
    return codecs.jpeg8_encode(pixels, lossless=True, bitspersample=bits)


def j2k(pixels, **options):
    return codecs.jpeg2k_encode(pixels, codecformat="j2k", **options)


def ppm(pixels, white):
    height, width, _ = pixels.shape
    return f"P6 {width} {height} {white}\n".encode() + pixels.astype(">u2").tobytes()


def tiff(pixels, **options):
    tifffile.imwrite(out := io.BytesIO(), pixels, **options)
    return out.getvalue()


def tiff_with_thumbnail(pixels, first, **options):
    with tifffile.TiffWriter(out := io.BytesIO()) as writer:
        if not first:
            writer.write(pixels)
        writer.write(pixels[::2, ::2], **options)
        if first:
            writer.write(pixels)
    return out.getvalue()


def dicom_bytes(dataset):
    dataset.save_as(out := io.BytesIO(), enforce_file_format=True)
    return out.getvalue()


def native(pixels, tag="RGB", bits=8, syntax=uid.ExplicitVRLittleEndian, **tags):
    dataset = dicom(pixels, tag, bits, **tags)
    if syntax.is_compressed:
        dataset.compress(syntax)
    dataset.file_meta.TransferSyntaxUID = syntax
    return dicom_bytes(dataset)


def planar(pixels):
    return native(pixels, PlanarConfiguration=1, PixelData=pixels.transpose(2, 0, 1).tobytes())


def framed(pixels, stream, syntax=uid.JPEGBaseline8Bit, tag="RGB", bits=8):
    dataset = dicom(
        deep(pixels, bits) if bits > 8 else pixels, "RGB" if pixels.ndim == 3 else tag, bits
    )
    dataset.PhotometricInterpretation = tag
    dataset.PixelData = encapsulate([bytes(stream)], fragments_per_frame=2)
    dataset["PixelData"].VR = "OB"
    dataset.file_meta.TransferSyntaxUID = syntax
    return dicom_bytes(dataset)


def jpeg_12(pixels):
    return codecs.jpeg8_encode(deep(pixels, 12), 95, bitspersample=12)


E, LOSSY = Encoding, 2
LOSSLESS, LS, J2K = uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless
ENCODINGS = {
    "jpeg": E(jpeg, LOSSY),
    "jpeg grey": E(jpeg, LOSSY, grey),
    "jpeg progressive": E(lambda p: jpeg(p, progressive=True), LOSSY),
    "jpeg restarts": E(lambda p: jpeg(p, restart_marker_rows=1), LOSSY),
    "jpeg rgb": E(lambda p: jpeg(p, keep_rgb=True), LOSSY),
    "jpeg cmyk": E(lambda p: jpeg(p, "CMYK"), LOSSY),
    "jpeg 12 bits": E(jpeg_12, LOSSY),
    "jpeg lossless": E(lossless_jpeg),
    "png": E(lambda p: pillow(p, "PNG")),
    "png alpha": E(lambda p: pillow(p, "PNG", "RGBA")),
    "png grey alpha": E(lambda p: pillow(p, "PNG", "LA"), 0, grey),
    "png palette": E(lambda p: pillow(p, "PNG", "P"), 0, few_colours),
    "png 16 bits": E(lambda p: codecs.png_encode(deep(p))),
    "png 12 in 16": E(lambda p: codecs.png_encode(deep(p, 12))),
    "png grey 16 bits": E(lambda p: codecs.png_encode(deep(p)), 0, grey),
    "bmp": E(lambda p: pillow(p, "BMP")),
    "webp": E(lambda p: pillow(p, "WEBP", quality=95), LOSSY),
    "webp lossless": E(lambda p: pillow(p, "WEBP", lossless=True, method=0)),
    "ppm": E(lambda p: pillow(p, "PPM")),
    "ppm 10 bits": E(lambda p: ppm(deep(p, 10), 1023)),
    "ppm 12 in 16": E(lambda p: ppm(deep(p, 12), 65535)),
    "jp2": E(lambda p: pillow(p, "JPEG2000")),
    "jp2 12 in 16": E(lambda p: codecs.jpeg2k_encode(deep(p, 12))),
    "j2k 14 bits": E(lambda p: j2k(deep(p, 14), bitspersample=14)),
    "tiff": E(tiff),
    "tiff lzw": E(lambda p: pillow(p, "TIFF", compression="tiff_lzw")),
    "tiff tiles": E(lambda p: tiff(p, tile=(32, 32), compression="zlib", bigtiff=True)),
    "tiff jpeg": E(lambda p: tiff(p, compression="jpeg", compressionargs={"level": 95}), LOSSY),
    "tiff rgb jpeg": E(lambda p: pillow(p, "TIFF", compression="jpeg", quality=95), LOSSY),
    "tiff ycbcr": E(lambda p: tiff(ycbcr(p), photometric="ycbcr", subsampling=(1, 1)), 1),
    "tiff cmyk": E(lambda p: pillow(p, "TIFF", "CMYK")),
    "tiff palette": E(lambda p: pillow(p, "TIFF", "P"), 1, few_colours),
    "tiff spare channel": E(
        lambda p: tiff(with_channel(p, 0), photometric="rgb", extrasamples=[0])
    ),
    "tiff alpha": E(lambda p: tiff(with_channel(deep(p), 65535), photometric="rgb")),
    "tiff big-endian": E(lambda p: tiff(deep(p), byteorder=">")),
    "tiff 12 in 16": E(lambda p: tiff(deep(p, 12))),
    "tiff float": E(lambda p: tiff(np.float32(p / 255), photometric="rgb")),
    "tiff planes": E(lambda p: tiff(deep(p).transpose(2, 0, 1), photometric="rgb", planarconfig=2)),
    "tiff white is zero": E(lambda p: tiff(255 - p, photometric="miniswhite"), 0, grey),
    "tiff white is zero 16": E(lambda p: tiff(deep(255 - p), photometric="miniswhite"), 0, grey),
    "tiff thumbnail first": E(lambda p: tiff_with_thumbnail(p, True, subfiletype=1)),
    "tiff unmarked thumbnail first": E(lambda p: tiff_with_thumbnail(p, True)),
    "tiff thumbnail last": E(lambda p: tiff_with_thumbnail(p, False, subfiletype=1)),
    "tiff below thumbnail": E(lambda p: tiff_with_thumbnail(p, True, subfiletype=1, subifds=1)),
    "dicom": E(native),
    "dicom implicit": E(lambda p: native(p, syntax=uid.ImplicitVRLittleEndian)),
    "dicom deflated": E(lambda p: native(p, syntax=uid.DeflatedExplicitVRLittleEndian)),
    "dicom rle": E(lambda p: native(p, syntax=uid.RLELossless)),
    "dicom planes": E(planar),
    "dicom ybr": E(lambda p: native(ycbcr(p), "YBR_FULL"), 1),
    "dicom 10 bits": E(lambda p: native(deep(p, 10), bits=10)),
    "dicom 12 in 16": E(lambda p: native(deep(p, 12), bits=16)),
    "dicom 16 bits": E(lambda p: native(deep(p), bits=16)),
    "dicom grey": E(lambda p: native(p, "MONOCHROME2"), 0, grey),
    "dicom inverted": E(lambda p: native(255 - p, "MONOCHROME1"), 0, grey),
    "dicom inverted 12 in 16": E(lambda p: native(deep(255 - p, 12), "MONOCHROME1", 16), 0, grey),
    "dicom jpeg": E(lambda p: framed(p, jpeg(p), tag="YBR_FULL_422"), LOSSY),
    "dicom jpeg rgb": E(lambda p: framed(p, jpeg(p, keep_rgb=True)), LOSSY),
    "dicom jpeg unmarked rgb": E(lambda p: framed(p, unmarked_rgb(p)), LOSSY),
    "dicom jpeg inverted": E(lambda p: framed(p, jpeg(255 - p), tag="MONOCHROME1"), LOSSY, grey),
    "dicom jpeg 12 bits": E(
        lambda p: framed(p, jpeg_12(p), uid.JPEGExtended12Bit, "YBR_FULL", 12), LOSSY
    ),
    "dicom lossless jpeg": E(lambda p: framed(p, lossless_jpeg(p), LOSSLESS)),
    "dicom lossless jpeg grey": E(
        lambda p: framed(p, lossless_jpeg(p), LOSSLESS, "MONOCHROME2"), 0, grey
    ),
    "dicom lossless jpeg ybr": E(
        lambda p: framed(p, lossless_jpeg(ycbcr(p)), LOSSLESS, "YBR_FULL"), 1
    ),
    "dicom lossless jpeg 16": E(lambda p: framed(p, lossless_jpeg(deep(p), 16), LOSSLESS, bits=16)),
    "dicom jpeg-ls": E(lambda p: framed(p, codecs.jpegls_encode(p), LS)),
    "dicom jpeg-ls 12 bits": E(lambda p: framed(p, codecs.jpegls_encode(deep(p, 12)), LS, bits=12)),
    "dicom jpeg 2000": E(lambda p: framed(p, j2k(p, mct=False), J2K)),
    "dicom jpeg 2000 rct": E(lambda p: framed(p, j2k(p), J2K, "YBR_RCT")),
    "dicom jpeg 2000 rct tagged ybr": E(lambda p: framed(p, j2k(p), J2K, "YBR_FULL")),
    "dicom jpeg 2000 ybr": E(lambda p: framed(p, j2k(ycbcr(p), mct=False), J2K, "YBR_FULL"), 1),
    "dicom htj2k": E(lambda p: framed(p, codecs.htj2k_encode(p), uid.HTJ2KLossless, "YBR_RCT")),
}
