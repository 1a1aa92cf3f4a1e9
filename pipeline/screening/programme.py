"""Joining photographs to a screening programme's own table."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from pipeline.core.errors import InputError, listed
from pipeline.images.inputs import Input
from pipeline.patients.matching import FileIndex
from pipeline.patients.model import Acquisition, PatientOptions, id_key
from pipeline.patients.names import from_names
from pipeline.patients.recognition import recognise
from pipeline.patients.sheet import VISIT_HEADERS, Sheet
from pipeline.screening import change, results, visits

RESERVED = {*results.COLUMNS, *visits.COLUMNS, *visits.PATIENT_COLUMNS, *change.COLUMNS}
RESERVED |= {"verdict", "corrected", "row", "poor", "by", "problem", "file", "counts", "refers"}
NO_ROW, NO_PHOTOGRAPH = "the photograph has no row in the table", "the row has no photograph"


@dataclass(frozen=True)
class Joined:
    """What is known of each photograph before any network looks at it.

    Attributes
    ----------
    columns : DataFrame
        The table's other columns, with a row for each photograph.
    unmatched : DataFrame or None
        The photographs without a row and the rows without a photograph, if there is a table.
    """

    acquisitions: list[Acquisition]
    columns: pd.DataFrame
    unmatched: pd.DataFrame | None


def join(
    inputs: Sequence[Input],
    table: Path | None,
    options: PatientOptions,
    earlier: pd.DataFrame | None = None,
) -> Joined:
    """Recognise each input's patient, eye and visit, from `table` where it has a row.

    A row whose photograph is among the `earlier` results, under the same patient, is not missed.
    """
    files = [one.source if isinstance(one.source, Path) else None for one in inputs]
    roots, names = zip(*map(_root_and_name, inputs), strict=True)
    named = from_names(roots, names, options)
    listed_as = [Acquisition()] * len(inputs)
    if table is None:
        if any(value for name, value in vars(options).items() if name.endswith("_column")):
            raise InputError("An option that names a column needs --table.")
        return Joined(
            recognise(listed_as, files, named), pd.DataFrame(index=range(len(inputs))), None
        )

    sheet = Sheet.read(table, [_slashed(one.path) for one in inputs], options)
    said, row_of = sheet.acquisitions(), _rows_of_photographs(sheet, inputs)
    for position, row in row_of.items():
        listed_as[position] = said[row]
    used = sheet.patient_column, sheet.eye_column, sheet.date_column
    numbered = sheet.find(VISIT_HEADERS)[:1] if sheet.date_column is None else []
    others = pd.DataFrame(sheet.other_columns(*used, *numbered), range(len(said)), dtype=object)
    others = others.rename(columns=lambda name: f"table_{name}" if name in RESERVED else name)
    rows = [row_of.get(position, -1) for position in range(len(inputs))]
    columns = others.reindex(rows, fill_value="").reset_index(drop=True)

    lone = [one.path for position, one in enumerate(inputs) if position not in row_of]
    missed = pd.DataFrame(
        {
            "problem": NO_PHOTOGRAPH,
            "file": sheet.columns[sheet.file_column],
            "row": pd.array(sheet.numbers, "Int64"),
            **{f: [getattr(one, f) for one in said] for f in ("patient", "eye", "visit")},
        }
    ).join(others)
    missed = _not_among(missed[[not found for found in sheet.matches]], earlier)
    unmatched = pd.concat([missed, pd.DataFrame({"problem": NO_ROW, "file": lone})])
    return Joined(recognise(listed_as, files, named), columns, unmatched)


def _root_and_name(one: Input) -> tuple[str, str]:
    """The folder as it was given, and the path below it. `name` may have been made unique."""
    path, name = _slashed(one.path), one.name
    if not f"/{path}".endswith(f"/{name}"):
        name = name.partition("/")[2]
    return path.removesuffix(name).removesuffix("/"), name


def _rows_of_photographs(sheet: Sheet, inputs: Sequence[Input]) -> dict[int, int]:
    cells = sheet.columns[sheet.file_column]
    row_of: dict[int, int] = {}
    who = [sheet.cells(c) for c in (sheet.patient_column, sheet.eye_column, sheet.date_column)]
    for row, matches in enumerate(sheet.matches):
        if len(matches) > 1:
            raise InputError(
                f"In {sheet.path}, {cells[row]!r} (row {sheet.numbers[row]}) fits several files: "
                f"{listed(inputs[match].path for match in matches)}. Give its folder and ending."
            )
        first = row_of.setdefault(matches[0], row) if matches else row
        if first != row and any(id_key(column[first]) != id_key(column[row]) for column in who):
            raise InputError(
                f"In {sheet.path}, rows {sheet.numbers[first]} and {sheet.numbers[row]} give "
                f"{cells[row]!r} different patients, eyes or dates."
            )
    return row_of


def _not_among(missed: pd.DataFrame, earlier: pd.DataFrame | None) -> pd.DataFrame:
    if earlier is None or missed.empty:
        return missed
    index = FileIndex([_slashed(path) for path in earlier["path"]])
    patients = earlier["patient"].map(id_key).tolist()
    is_known = [
        any(not patient or patients[match] == id_key(patient) for match in index.matching(file))
        for file, patient in zip(missed["file"], missed["patient"], strict=True)
    ]
    return missed[[not known for known in is_known]]


def _slashed(path: str) -> str:
    return path.replace(os.sep, "/")
