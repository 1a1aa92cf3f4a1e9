"""DICOM ophthalmic photographs: their tags, and which objects are photographs at all."""

import io
import re
import warnings
import zlib
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.core.errors import UnreadableImageError
from pipeline.images.formats import format_of
from pipeline.images.limits import MAX_BYTES, check_single

if TYPE_CHECKING:
    from pydicom import Dataset

OPHTHALMIC = "1.2.840.10008.5.1.4.1.1.77.1.5"
OCT = {f"{OPHTHALMIC}.{n}" for n in (4, 7, 8)}
WIDE_FIELD = {f"{OPHTHALMIC}.{n}" for n in (5, 6)}
PHOTOGRAPHIC_MODALITIES = {"OP", "XC", "OT", "SC"}
ANGIOGRAMS = {"FA", "FFA", "ICG", "ICGA"}
AUTOFLUORESCENCE = {"AF", "FAF"}
META_START = 144  # the preamble, "DICM", and the element that gives the meta group's length
MAX_HEADER_BYTES = 2**24
PIXELS = 0x7FE00010

# pydicom's warnings about malformed values quote them, names and birth dates included.
warnings.filterwarnings("ignore", module="pydicom")


class NotAPhotographError(UnreadableImageError):
    """A DICOM object of another kind, such as a report or an OCT scan. No retake would mend it."""


def is_dicom(path: Path) -> bool:
    """Tell by its content whether a file is DICOM."""
    return format_of(path) == "DICOM"


def read_header(path: Path) -> "Dataset":
    """Read a DICOM file's tags, without its pixels."""
    return read_dataset(path, pixels=False)


def read_dataset(path: Path, *, pixels: bool) -> "Dataset":
    """Read a DICOM file, to its end or up to its pixels."""
    from pydicom import filereader, uid

    meta = filereader.read_file_meta_info(path)
    if meta.get("TransferSyntaxUID") != uid.DeflatedExplicitVRLittleEndian:
        return filereader.dcmread(path, stop_before_pixels=not pixels)
    # pydicom inflates without limit, and gives no tags at all from a file that is cut short.
    with path.open("rb") as file:
        file.seek(META_START + meta.FileMetaInformationGroupLength)
        limit = MAX_BYTES if pixels else MAX_HEADER_BYTES
        inflated = zlib.decompressobj(-zlib.MAX_WBITS).decompress(file.read(), limit)
    dataset = filereader.read_dataset(
        io.BytesIO(inflated), False, True, stop_when=lambda tag, *_: not pixels and tag >= PIXELS
    )
    dataset.file_meta = meta
    return dataset


def is_photograph(header: "Dataset") -> bool:
    """Tell whether the object is meant as a photograph of the eye, readable or not."""
    return not _other_kind(header)


def check_is_fundus_photograph(header: "Dataset") -> None:
    """Refuse, by name, any object but a single photograph of the usual field."""
    if kind := _other_kind(header):
        raise NotAPhotographError(f"this DICOM object is {kind}, not a fundus photograph")
    if _sop_class(header) in WIDE_FIELD or float(header.get("HorizontalFieldOfView") or 0) > 90:
        raise UnreadableImageError("this DICOM object is a wide-field image, which is not graded")
    check_single(int(header.get("NumberOfFrames") or 1))
    if "Rows" not in header:
        raise UnreadableImageError("this DICOM object is cut short or without a picture")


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
