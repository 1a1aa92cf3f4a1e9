"""The one model: a photograph shows one eye of one patient, at one visit."""

import re
from dataclasses import dataclass
from typing import Literal

DateOrder = Literal["day-first", "month-first"]

EYES = {
    **dict.fromkeys(("left", "l", "os", "le"), "left"),
    **dict.fromkeys(("right", "r", "od", "re"), "right"),
}
# What anonymisers and hurried typists leave in place of an ID says nothing about who it is.
PLACEHOLDER = re.compile(
    r"|0{4,}|9{5,}|x+|na|nan|nil|null|none|missing|unknown|unk|tbd|tbc|noid|notavailable|test"
    r"|anon|anonymous|anonymi[sz]ed|deidentified|removed|redacted|deleted|patient|patientid|id"
)
_PUNCTUATION = re.compile(r"[\W_]+")
_WHOLE_NUMBER = re.compile(r"0*(\d+)(\.0+)?")


@dataclass(frozen=True)
class Acquisition:
    """Whose eye a photograph shows, and when. Whatever is not known is empty.

    Attributes
    ----------
    eye : {"left", "right", ""}
    visit : str
        A date as YYYY-MM-DD, or else the visit's number or name.
    recognised_by : {"table", "DICOM", "pattern", "name", "folder", ""}
        What told the patient.
    is_photograph : bool
        False for a DICOM object of another kind, such as a report or an OCT scan.
    """

    patient: str = ""
    eye: str = ""
    visit: str = ""
    recognised_by: str = ""
    is_photograph: bool = True

    def completed_by(self, other: "Acquisition") -> "Acquisition":
        """Fill in what is not known from a less trusted source."""
        known = self if self.patient else other
        return Acquisition(
            known.patient,
            self.eye or other.eye,
            self.visit or other.visit,
            known.recognised_by,
            self.is_photograph and other.is_photograph,
        )


@dataclass(frozen=True, kw_only=True)
class PatientOptions:
    """The user's answers to what a table or the files' names leave open."""

    file_column: str | None = None
    patient_column: str | None = None
    eye_column: str | None = None
    date_column: str | None = None
    date_order: DateOrder | None = None
    name_pattern: str | None = None


def id_key(text: str) -> str:
    """Return what all spellings of an ID share. A spreadsheet turns 007 into 7, or into 7.0."""
    number = _WHOLE_NUMBER.fullmatch(text)
    return number[1] if number else " ".join(text.casefold().split())


def is_placeholder(text: str) -> bool:
    """Tell whether `text` stands where an ID is missing."""
    return PLACEHOLDER.fullmatch(_PUNCTUATION.sub("", text.casefold())) is not None


def visit_order(visit: str) -> str:
    """Return a key that sorts dates by time, visit 2 before visit 10, and a baseline first."""
    padded = re.sub(r"\d+", lambda number: number[0].zfill(12), visit.casefold())
    return " " if padded in ("baseline", "bl") else padded
