"""The tables of a screening: a row for each image, and a row for each patient."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from pipeline.images.inputs import Input
from pipeline.patients.model import Acquisition, PatientOptions
from pipeline.patients.names import from_names
from pipeline.patients.recognition import recognise
from pipeline.screening.operating_point import Expectation, OperatingPoint
from pipeline.screening.predictor import Prediction

COLUMNS = [
    "path", "status", "reason", "action", "probability", "vcdr", "vcdr_uncertainty", "disc_x",
    "disc_y", "eye", "hcdr", "area_ratio", "major_ratio", "rim_superior", "rim_inferior",
    "rim_nasal", "rim_temporal", "rim_left", "rim_right", "rim_narrowest", "rim_uncertainty",
    "disc_width", "disc_height", "patient", "vcdr_asymmetry", "score", "id",
]  # fmt: skip
TEXTS = ["path", "status", "reason", "action", "eye", "patient", "id"]


def results_table(
    inputs: Sequence[Input], predictions: Sequence[Prediction], point: OperatingPoint
) -> pd.DataFrame:
    """Return `results.csv`: a row for each input, with its patient and its action."""
    rows = []
    files = [one.source if isinstance(one.source, Path) else None for one in inputs]
    paths = from_names([""] * len(inputs), [one.path for one in inputs], PatientOptions())
    found = recognise([Acquisition()] * len(inputs), files, paths)
    for one, prediction, who in zip(inputs, predictions, found, strict=True):
        named = {"path": one.path, "patient": who.patient, "eye": who.eye or prediction.eye}
        rows.append(prediction.columns() | named)
    table = pd.DataFrame(rows, columns=COLUMNS)
    table = table.astype({column: float for column in COLUMNS if column not in TEXTS})
    table[TEXTS] = table[TEXTS].astype(object).fillna("")
    score = table["score"].to_numpy()
    table["probability"] = point.probability(score)
    table["action"] = point.actions(score)
    return with_sides(table)


def with_sides(table: pd.DataFrame) -> pd.DataFrame:
    """Fill in what depends on which eye it is. A right eye's nose is to the picture's right."""
    right, known = table["eye"] == "right", table["eye"] != ""
    paired = table[known & (table["patient"] != "")]
    ratios = paired.groupby(["patient", "eye"])["vcdr"].mean().unstack()
    ratios = ratios.reindex(columns=["left", "right"])
    return table.assign(
        rim_nasal=table["rim_right"].where(right, table["rim_left"]).where(known),
        rim_temporal=table["rim_left"].where(right, table["rim_right"]).where(known),
        vcdr_asymmetry=table["patient"].map((ratios["left"] - ratios["right"]).abs()).astype(float),
    )


def patients_table(results: pd.DataFrame) -> pd.DataFrame:
    """Refer if any image says so. Routine needs a judged image of each photographed eye."""
    known = results[results["patient"] != ""]
    failed = known["action"] == "retake"

    def any_image(where: pd.Series) -> pd.Series:
        return where.groupby(known["patient"]).any()

    complete = any_image(~failed)
    for eye in ("left", "right"):
        # A failed image of an unknown eye may be of either.
        wanting = any_image(failed & known["eye"].isin([eye, ""]))
        complete &= ~wanting | any_image(~failed & (known["eye"] == eye))
    referred = any_image(known["action"] == "refer")
    table = known.groupby("patient").agg(
        images=("path", "size"),
        highest_probability=("probability", "max"),
        vcdr_asymmetry=("vcdr_asymmetry", "max"),
    )
    table.insert(0, "action", np.select([referred, complete], ["refer", "routine"], "retake"))
    return table.reset_index()


def summary(results: pd.DataFrame, expected: Expectation) -> list[str]:
    """Return the counts and the operating point, in words."""
    actions, statuses = results["action"].value_counts(), results["status"].value_counts()
    return [
        f"{len(results)} image(s): {actions.get('refer', 0)} refer, {actions.get('routine', 0)} "
        f"routine, {actions.get('retake', 0)} retake ({statuses.get('ungradable', 0)} ungradable, "
        f"{statuses.get('error', 0)} error).",
        expected.in_words(),
    ]
