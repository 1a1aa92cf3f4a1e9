"""A DICOM photograph's eye and date, and a pseudonym for its patient."""

import hmac
import os
import secrets
from functools import cache
from pathlib import Path

import platformdirs
from filelock import FileLock

from features.files import atomic
from pipeline.images import dicom
from pipeline.images.discovery import READABLE
from pipeline.patients.dates import read_dates
from pipeline.patients.model import EYES, Acquisition, is_placeholder

NEVER_DICOM = READABLE - {".dcm", ".dicom"}
DATE_TAGS = ("AcquisitionDateTime", "AcquisitionDate", "StudyDate", "SeriesDate", "ContentDate")


def from_dicom(path: Path) -> Acquisition:
    """Return what a file's DICOM tags say, if it has any."""
    try:
        if path.suffix.lower() in NEVER_DICOM or not dicom.is_dicom(path):
            return Acquisition()
        header = dicom.read_header(path)
        tags = ("PatientID", "IssuerOfPatientID", "ImageLaterality", "Laterality", *DATE_TAGS)
        patient, issuer, side, series_side, *dates = (
            str(header.get(t) or "").strip() for t in tags
        )
        is_photograph = dicom.is_photograph(header)
    except Exception:  # reading the pixels will report the damage
        return Acquisition()
    known = bool(patient.strip("0")) and not is_placeholder(patient)
    valid = read_dates((text[:8] for text in dates), "day-first", str(path)).values()
    return Acquisition(
        patient=_pseudonym(f"{issuer}/{patient}") if known else "",
        eye=EYES.get((side or series_side).lower(), ""),
        visit=next(filter(None, valid), ""),
        recognised_by="DICOM" if known else "",
        is_photograph=is_photograph,
    )


def _pseudonym(patient: str) -> str:
    return "p-" + hmac.new(_salt(), patient.encode(), "sha256").hexdigest()[:12]


@cache
def _salt() -> bytes:
    """Kept apart from the results, or anyone who held them could try every likely ID."""
    home = Path(os.environ.get("GLAUCOMA_CONFIG") or platformdirs.user_config_dir("glaucoma"))
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / "salt.lock"):
        if not (home / "salt").exists():
            with atomic(home / "salt") as scratch:
                scratch.touch(mode=0o600)
                scratch.write_text(secrets.token_hex(32))
    return (home / "salt").read_bytes()
