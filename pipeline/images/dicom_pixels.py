"""The pixels of a DICOM photograph. A compressed frame goes to the decoder of its own format."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from pydicom import Dataset, uid
from pydicom.encaps import get_frame
from pydicom.pixels import apply_color_lut, pixel_array
from pydicom.pixels.utils import get_expected_length, pixel_dtype

from pipeline.core.errors import UnreadableImageError
from pipeline.images.bitmaps import decode_jpeg_2000
from pipeline.images.dicom import check_is_fundus_photograph, read_dataset, read_header
from pipeline.images.jpeg import decode_jpeg
from pipeline.images.jpeg_segments import START
from pipeline.images.limits import check_size
from pipeline.images.raster import Colour, Raster

COLOURS: dict[str, Colour] = {
    **dict.fromkeys(("RGB", "MONOCHROME2", "PALETTE COLOR"), "plain"),
    **dict.fromkeys(("YBR_RCT", "YBR_ICT"), "plain"),  # JPEG 2000 undoes its own transforms
    **dict.fromkeys(("YBR_FULL", "YBR_FULL_422"), "ycbcr"),
    "MONOCHROME1": "inverted",
}
PLAIN_SYNTAXES = {*uid.UncompressedTransferSyntaxes, uid.RLELossless}
CODED_SYNTAXES = {
    *uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes, *uid.JPEG2000TransferSyntaxes,
    "1.2.840.10008.1.2.4.55",  # progressive JPEG, which is retired but still in archives
}  # fmt: skip
JP2_IN_YCBCR = b"colr\x01\0\0\0\0\0\x12"


def read_dicom(path: Path, min_side: int | None) -> Raster:
    """Decode a DICOM fundus photograph, and refuse any other object by name."""
    header = read_header(path)
    check_is_fundus_photograph(header)
    check_size(int(header.Columns), int(header.Rows))
    syntax, space = header.file_meta.TransferSyntaxUID, header.PhotometricInterpretation
    if syntax not in PLAIN_SYNTAXES | CODED_SYNTAXES:
        raise UnreadableImageError(f"the DICOM transfer syntax {syntax.name} is not supported")
    if space not in COLOURS:
        raise UnreadableImageError(f"the DICOM colour space {space} is not supported")
    dataset = read_dataset(path, pixels=True)
    if "PixelData" not in dataset:
        raise ValueError("its pixels are missing")
    colour = COLOURS[space]
    if syntax in CODED_SYNTAXES:
        raster = _coded(dataset, colour, min_side)
    else:
        decode = _run_length if syntax == uid.RLELossless else _uncompressed
        raster = Raster(decode(dataset), colour)
    if space == "PALETTE COLOR":
        return Raster(apply_color_lut(raster.samples.squeeze(), dataset))
    return replace(raster, bits=min(int(dataset.BitsStored), raster.bits or 64))


def _uncompressed(dataset: Dataset) -> np.ndarray:
    # Pixels left over, beyond some padding, mean that the size is wrong and the rows would shear.
    if len(dataset.PixelData) - get_expected_length(dataset) >= min(dataset.Rows, dataset.Columns):
        raise ValueError("it holds more pixels than its size allows")
    return pixel_array(dataset, index=0, raw=True, view_only=True)


def _run_length(dataset: Dataset) -> np.ndarray:
    from imagecodecs import dicomrle_decode

    dtype, area = pixel_dtype(dataset), dataset.Rows * dataset.Columns
    decoded = dicomrle_decode(get_frame(dataset.PixelData, 0, number_of_frames=1), dtype)
    planes = np.frombuffer(decoded, dtype).reshape(dataset.SamplesPerPixel, -1)
    if planes.shape[1] not in (area, area + area % 2):
        raise ValueError("its runs do not add up to its size")
    return np.dstack([plane[:area].reshape(dataset.Rows, dataset.Columns) for plane in planes])


def _coded(dataset: Dataset, colour: Colour, min_side: int | None) -> Raster:
    frame = get_frame(dataset.PixelData, 0, number_of_frames=1)
    if frame.startswith(START):
        return decode_jpeg(frame, min_side, colour)
    raster = decode_jpeg_2000(frame)
    # A stream that declares a colour transform of its own comes out of the decoder as RGB.
    coding_style = frame.index(b"\xff\x52\0", frame.index(b"\xff\x4f\xff\x51"))
    is_converted = frame[coding_style + 8] or JP2_IN_YCBCR in frame[:coding_style]
    return raster if is_converted else replace(raster, colour=colour)
