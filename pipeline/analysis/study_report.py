"""A study's train-by-test matrix, as a table and as a page."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from pipeline.analysis.exports import save_latex
from pipeline.comparison.baselines import SCREENING_MODEL
from pipeline.comparison.pooling import Member
from pipeline.comparison.scoring import with_ranges
from pipeline.core.files import write_text
from pipeline.core.templating import render
from pipeline.datasets.sources import DEMO


def auc_matrix(matrix: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each training set or baseline, and a column for each test set."""
    cells = with_ranges(matrix, ["trained_on", "tested_on"], ["auc"])
    wide = cells.pivot(index="trained_on", columns="tested_on", values="auc").fillna("")
    ordered = wide.loc[matrix["trained_on"].unique()]
    return ordered.rename_axis(index="trained on", columns=None).reset_index()


def write_study_report(
    folder: Path, matrix: pd.DataFrame, members: Sequence[Member], command: str
) -> list[str]:
    """Write `report.html` and `matrix.tex`, and return what a reader must know."""
    notes, trained = _notes(matrix, members), matrix[matrix["sets"] > 0]
    pairs = trained.assign(pair=trained["trained_on"] + " to " + trained["tested_on"])
    decisions = with_ranges(pairs, ["pair", "n"], ["sensitivity", "specificity", "accuracy"])
    models = with_ranges(trained, ["trained_on", "model"], ["validation_auc"]).drop_duplicates()
    save_latex(auc_matrix(matrix), folder / "matrix.tex")
    page = render(
        "study.html",
        names=[one.name for one in members],
        matrix=auc_matrix(matrix),
        notes=notes,
        decisions=decisions.rename(columns={"pair": "training to test set", "n": "images"}),
        models=models.set_axis(["trained on", "saved as", "AUC in its own folds"], axis=1),
        command=command,
    )
    write_text(folder / "report.html", page)
    return notes


def _notes(matrix: pd.DataFrame, members: Sequence[Member]) -> list[str]:
    notes = []
    for one in members:
        if one.folder.metadata().identity == DEMO:
            notes.append("The demo's eyes are synthetic. Their scores say nothing about glaucoma.")
        if one.removed:
            notes.append(
                f"{one.removed} image(s) of {one.name} were left out, because another of the sets "
                "holds the same photograph or one of the same patient."
            )
        if (one.table["patient"] == "").any():
            notes.append(
                f"Not all patients of {one.name} are known, so its intervals may be too narrow."
            )
    for name, seen in matrix.groupby("tested_on", sort=False)["n_seen"].max().items():
        if seen:
            rows = matrix.loc[(matrix["tested_on"] == name) & (matrix["n_seen"] > 0), "trained_on"]
            notes.append(
                f"{seen} images of {name} helped to train the built-in networks, so these rows "
                f"are not independent of it: {', '.join(rows)}."
            )
    if SCREENING_MODEL not in set(matrix["trained_on"]):
        notes.append(f"There is no baseline from the {SCREENING_MODEL}.")
    return [*notes, "A patient who is in two sets, with different photographs, cannot be noticed."]
