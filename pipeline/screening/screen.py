"""`screen`: from any photographs to an action for each image, each visit and each patient."""

from dataclasses import asdict
from pathlib import Path
from typing import get_args

import pandas as pd

from features.inference.precision import Precision
from pipeline.core.errors import InputError
from pipeline.core.files import StrPath
from pipeline.images.inputs import Inputs, gather
from pipeline.patients.model import DateOrder, PatientOptions
from pipeline.screening.folder import ScreeningFolder
from pipeline.screening.settings import Settings
from pipeline.screening.tables import Tables


def screen(
    images: Inputs,
    out: StrPath | None = None,
    *,
    table: StrPath | None = None,
    add: bool = False,
    masks: bool = False,
    model: StrPath | None = None,
    calibration: StrPath | None = None,
    specificity: float | None = None,
    sensitivity: float | None = None,
    prevalence: float | None = None,
    file_column: str | None = None,
    patient_column: str | None = None,
    eye_column: str | None = None,
    date_column: str | None = None,
    date_order: DateOrder | None = None,
    name_pattern: str | None = None,
    precision: Precision = "auto",
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Give each photograph a probability of glaucoma, its measurements and an action.

    Parameters
    ----------
    images : path, array or a sequence of them
        Files, folders or RGB arrays.
    out : str or Path, optional
        A folder for the tables by visit and by patient, the lists and the gallery. If it holds a
        screening, that one's model and operating point stand, except where you give others.
    table : str or Path, optional
        A CSV or Excel table with a column of files, and any of patient, eye and date. Its other
        columns are carried into the results.
    add : bool, default=False
        Keep the photographs that `out` already holds, and add these to them. A folder that has
        been added to once goes on adding.
    masks : bool, default=False
        Also write a mask for each gradable image.
    model : str or Path, optional
        A bundle's name such as "v1", a folder that `retrain` wrote, or a saved `.joblib`. By
        default, the bundle that `calibration` is for, or else this release's own.
    calibration : str or Path, optional
        A file that `calibrate` wrote, or "default" for the model's own.
    specificity, sensitivity : float, optional
        Set the threshold for one of these rates, such as 0.95.
    prevalence : float, optional
        The share of eyes with glaucoma that the probabilities assume. It changes no action.
    file_column, patient_column, eye_column, date_column : str, optional
        The table's headers, where they are not among the usual ones. "none" ignores a column.
    date_order : {"day-first", "month-first"}, optional
        How to read a date such as 01/02/2024, where no other date settles it.
    name_pattern : str, optional
        A regular expression for the files' paths, with groups named `patient`, `eye`, `date` or
        `visit`.
    precision : {"auto", "float32"}, default="auto"
        "auto" computes in bfloat16 where the processor has it.
    scheduler : str, optional
        The address of a Dask scheduler to run on.

    Returns
    -------
    DataFrame
        Exactly one row for each image, which with `add` includes the earlier ones. Its `attrs`
        state the prevalence and the threshold, and hold the run's `summary` in words.

    Examples
    --------
    >>> import pipeline
    >>> pipeline.screen("photos")[["status", "action", "eye"]]
      status   action   eye
    0     ok  routine  left
    """
    if out is None and (masks or add):
        raise InputError("Masks and a running record are kept in a folder: give `out` as well.")
    if date_order not in (None, *get_args(DateOrder)):
        raise InputError(f"The date order is 'day-first' or 'month-first', not {date_order!r}.")
    folder = None if out is None else ScreeningFolder(Path(out).absolute())
    screener = Settings(
        model=model, calibration=calibration, specificity=specificity, sensitivity=sensitivity,
        prevalence=prevalence, precision=precision, scheduler=scheduler,
    ).screener(folder)  # fmt: skip
    options = PatientOptions(
        file_column=file_column, patient_column=patient_column, eye_column=eye_column,
        date_column=date_column, date_order=date_order, name_pattern=name_pattern,
    )  # fmt: skip
    inputs, sheet = gather(images), Path(table) if table else None
    if folder:
        tables = screener.screen_into(folder, inputs, sheet, options, add=add, masks=masks)
    else:
        noise = screener.predictor.bundle.manifest.vcdr_noise
        tables = Tables.of(screener.screen(inputs, sheet, options), noise)
    expected, results = screener.point.expectation(), tables.results
    results.attrs = asdict(expected) | {"summary": tables.summary(expected)}
    return results
