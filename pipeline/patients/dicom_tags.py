"""A DICOM photograph's eye, and a pseudonym for its patient."""

import hmac
import os
import secrets
from functools import cache
from pathlib import Path

import platformdirs
from filelock import FileLock

from features.files import atomic
from pipeline.images.dicom import is_dicom, read_header

# What anonymisers leave in place of an ID says nothing about who the patient is.
PLACEHOLDERS = {"", "anonymous", "anonymized", "anonymised", "anon", "unknown", "none", "0"}


def patient_and_eye(path: Path) -> tuple[str, str]:
    """A pseudonym and "left" or "right"; either is empty where the file does not say."""
    try:
        if not is_dicom(path):
            return "", ""
        header = read_header(path)
        side = str(header.get("ImageLaterality") or header.get("Laterality") or "")
        patient = str(header.get("PatientID") or "").strip()
        issuer = str(header.get("IssuerOfPatientID") or "")
    except Exception:  # reading the pixels will report the damage
        return "", ""
    known = patient.lower() not in PLACEHOLDERS
    eye = {"L": "left", "R": "right"}.get(side.upper(), "")
    return pseudonym(f"{issuer}/{patient}") if known else "", eye


def pseudonym(patient: str) -> str:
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
