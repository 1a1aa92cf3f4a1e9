"""The formats of picture, known by a file's first bytes whatever its ending."""

import re
from pathlib import Path

# DICOM comes first, because its preamble may pose as TIFF.
SIGNATURES = {
    "DICOM": rb".{128}DICM",
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG",
    "camera raw": rb"II\*\0.{4}CR|IIR[OS]\x08|IIU\0|FUJIFILMCCD-RAW|.{4}ftypcrx ",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "BMP": rb"BM.{12}[\x0c\x10\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "WEBP": rb"RIFF.{4}WEBP",
    "JPEG2000": rb"\0\0\0\x0cjP|\xff\x4f\xff\x51",
    "PPM": rb"P[1-6]\s+(#[^\n]*\n\s*)*(\d+\s+\d|#)",
    "AVIF": rb".{4}ftyp(.{4}){0,5}avi[fs]",
    "HEIF": rb".{4}ftyp(hei[cxms]|mif1)",
    "GIF": rb"GIF8[79]a",
    "JPEG XL": rb"\xff\x0a|\0\0\0\x0cJXL ",
}


def format_of(path: Path) -> str:
    """Name a file's format, or return an empty string if it is no picture."""
    with path.open("rb") as file:
        head = file.read(132)
    return next((name for name, start in SIGNATURES.items() if re.match(start, head, re.S)), "")
