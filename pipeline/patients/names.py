"""Whose eye a file shows, where its DICOM tags or its name say so."""

import re
from pathlib import Path

from pipeline.images.discovery import READABLE
from pipeline.patients import dicom_tags

EYES = {
    **dict.fromkeys(("left", "l", "os", "le"), "left"),
    **dict.fromkeys(("right", "r", "od", "re"), "right"),
}
NAMED_EYE = re.compile(rf"(?:(.*?)[ _.-]+|(.*\d))?({'|'.join(EYES)})(?:[ _-]?eye)?", re.IGNORECASE)
NEVER_DICOM = READABLE - {".dcm", ".dicom"}


def patient_and_eye(
    path: Path, *, shown_as: Path | None = None, across_folders: bool = False
) -> tuple[str, str]:
    """For `12_left.jpg` and the like, the patient is the name's first part within its folder.

    A labelled set files one patient's eyes under different classes, hence `across_folders`.
    """
    tagged = ("", "")
    if path.suffix.lower() not in NEVER_DICOM:
        tagged = dicom_tags.patient_and_eye(path)
    match = NAMED_EYE.fullmatch(path.stem)
    if not match:
        return tagged
    prefix = match[1] or match[2] or ""
    patient = (
        prefix if prefix and across_folders else ((shown_as or path).parent / prefix).as_posix()
    )
    return tagged[0] or patient, tagged[1] or EYES[match[3].lower()]
