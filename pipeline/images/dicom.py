"""DICOM ophthalmic photographs: their headers and their pixels."""

import re
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pipeline.core.errors import UnreadableImageError
from pipeline.images.limits import check_size

if TYPE_CHECKING:
    from pydicom import Dataset

OPHTHALMIC = "1.2.840.10008.5.1.4.1.1.77.1.5"
OCT = {f"{OPHTHALMIC}.{n}" for n in (4, 7, 8)}
WIDE_FIELD = {f"{OPHTHALMIC}.{n}" for n in (5, 6)}
PHOTOGRAPHIC_MODALITIES = {"OP", "XC", "OT", "SC"}
ANGIOGRAMS = {"FA", "FFA", "ICG", "ICGA"}
AUTOFLUORESCENCE = {"AF", "FAF"}

# pydicom's warnings about malformed values quote them, names and birth dates included.
warnings.filterwarnings("ignore", module="pydicom")


class NotAPhotographError(UnreadableImageError):
    """A DICOM object of another kind, such as a report or an OCT scan. No retake would mend it."""


def is_dicom(path: Path) -> bool:
    """Tell by its content whether a file is DICOM."""
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"


def read_pixels(path: Path) -> np.ndarray:
    """Decode a DICOM photograph."""
    from pydicom.pixels import apply_color_lut, pixel_array

    header = read_header(path)
    _check_is_photograph(header)
    check_size(int(header.Columns), int(header.Rows))
    pixels = pixel_array(path)  # turns YBR into RGB, unless the decoder already has
    white = 2 ** int(header.BitsStored) - 1
    if header.PhotometricInterpretation == "PALETTE COLOR":
        return apply_color_lut(pixels, header)
    if header.PhotometricInterpretation == "MONOCHROME1":
        pixels = white - pixels
    # A file that claims all 16 bits often uses 12, which the reader works out from the values.
    return pixels if white in (255, 65535) else np.round(pixels * np.float32(255 / white))


def read_header(path: Path) -> "Dataset":
    """Read a DICOM file's tags, without its pixels."""
    from pydicom import dcmread

    return dcmread(path, stop_before_pixels=True)


def is_photograph(header: "Dataset") -> bool:
    """Tell whether the object is meant as a photograph of the eye, readable or not."""
    return not _other_kind(header)


def _check_is_photograph(header: "Dataset") -> None:
    if kind := _other_kind(header):
        raise NotAPhotographError(f"this DICOM object is {kind}, not a fundus photograph")
    if _sop_class(header) in WIDE_FIELD or float(header.get("HorizontalFieldOfView") or 0) > 90:
        problem = "a wide-field image"
    elif int(header.get("NumberOfFrames") or 1) > 1:
        problem = "a series of frames"
    elif "Rows" not in header:
        problem = "cut short or without a picture"
    else:
        return
    raise UnreadableImageError(f"this DICOM object is {problem}, not a fundus photograph")


def _other_kind(header: "Dataset") -> str:
    """Name what the object is, if its tags say that it is no photograph."""
    from pydicom.uid import UID

    sop_class, modality = UID(_sop_class(header)), str(header.get("Modality") or "").upper()
    image_type = set(re.findall(r"\w+", str(header.get("ImageType") or "").upper()))
    if sop_class in OCT or modality.startswith("OPT") or modality == "OCT":
        return "an OCT scan"
    if sop_class.name.endswith("Storage") and "Image" not in sop_class.name:
        return f"of the class {sop_class.name.removesuffix(' Storage')}"
    if len(modality) > 1 and modality not in PHOTOGRAPHIC_MODALITIES:
        return f"of modality {modality}"
    if image_type & ANGIOGRAMS or header.get("ContrastBolusAgentSequence"):
        return "an angiogram"
    return "an autofluorescence image" if image_type & AUTOFLUORESCENCE else ""


def _sop_class(header: "Dataset") -> str:
    meta = getattr(header, "file_meta", {})
    return str(header.get("SOPClassUID") or meta.get("MediaStorageSOPClassUID") or "")
