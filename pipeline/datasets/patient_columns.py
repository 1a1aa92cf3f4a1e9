"""Two ways in which a label sheet's patients could go unnoticed, and leak across the split."""

import logging
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np

from pipeline.core.errors import InputError
from pipeline.core.text import plain
from pipeline.patients.dates import is_date
from pipeline.patients.model import id_key
from pipeline.patients.names import from_names
from pipeline.patients.sheet import Sheet

log = logging.getLogger(__name__)

MAX_ROWS_A_PATIENT = 12
ID_HEADER = re.compile(r".*(id|no|nr|num|number|code|ref|key|name|case)")
CLINICAL_HEADER = re.compile(
    r"(?!.*patient).*(age|year|iop|pressure|cdr|ratio|score|quality|thickness|width|height|size"
    r"|date|time|visit|weight|acuity|note|comment|finding|keyword).*"
)


def filled_down(sheet: Sheet) -> list[str]:
    """Return each row's patient, where a few empty cells take the patient above them.

    That is how merged cells look in a CSV file. If they are in truth unknown patients, keeping
    them on one side of the split does no harm.
    """
    patients, start, filled = sheet.patients(), 0, 0
    for is_empty, run in groupby(sheet.cells(sheet.patient_column), lambda cell: not cell):
        length = len(list(run))
        if is_empty and start and length < MAX_ROWS_A_PATIENT:
            patients[start : start + length] = [patients[start - 1]] * length
            filled += length
        start += length
    if filled:
        log.warning("%d empty patient cell(s) were read as the patient above them.", filled)
    return [id_key(patient) for patient in patients]


def refuse_unnamed_patients(
    sheet: Sheet,
    others: Mapping[str, list[str]],
    labels: Sequence[int | None],
    names: Sequence[str],
) -> None:
    """Stop if the sheet has no known column of patients, but one that looks like it."""
    if sheet.patient_column is not None or sheet.options.patient_column:
        return
    for header, cells in others.items():
        rows_of: dict[str, list[int]] = defaultdict(list)
        for row, cell in enumerate(cells):
            if cell and len(sheet.matches[row]) == 1:
                rows_of[cell].append(row)
        if _looks_like_patients(plain(header), rows_of, labels):
            named = from_names([""] * len(names), names, sheet.options, for_split=True)
            patients = ({named[sheet.matches[r][0]].patient for r in rs} for rs in rows_of.values())
            if any(len(found) > 1 or "" in found for found in patients):
                raise InputError(
                    f"Does the column {header!r} of {sheet.path} say who the patient is? If so, "
                    f'give --patient-column "{header}", which keeps each patient on one side of '
                    "the split. If not, give --patient-column none."
                )


def _looks_like_patients(
    header: str, rows_of: Mapping[str, list[int]], labels: Sequence[int | None]
) -> bool:
    """Many values, each on a few rows, which stand together or share their label."""
    shared = [rows for rows in rows_of.values() if len(rows) > 1]
    total = sum(map(len, rows_of.values()))
    if not shared or len(rows_of) < max(4, total / MAX_ROWS_A_PATIENT):
        return False
    says_id = ID_HEADER.fullmatch(header) and not re.search("visit|image|photo|camera", header)
    if says_id:
        return True
    is_measurement = any(re.fullmatch(r"-\d+|-?\d*[.,]\d*[1-9]\d*", cell) for cell in rows_of)
    is_dates = all(is_date(cell) and not cell.isdigit() for cell in rows_of)
    if CLINICAL_HEADER.fullmatch(header) or is_measurement or is_dates:
        return False
    together = np.mean([rows[-1] - rows[0] < len(rows) for rows in shared])
    agreeing = np.mean([len({labels[row] for row in rows}) == 1 for rows in shared])
    return bool(sum(map(len, shared)) >= total / 3 and max(together, agreeing) >= 0.8)
