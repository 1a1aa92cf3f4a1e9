"""The recommended model's results for each camera, sex, age band or other column of the sheet."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from classifiers.metrics import summarise
from pipeline.comparison.outcome import Outcome
from pipeline.comparison.scoring import KEY, is_model, with_ranges
from pipeline.core.errors import InputError
from pipeline.core.files import StrPath, locked, write_csv
from pipeline.extraction.columns import named, numbers, words
from pipeline.storage.runs import latest_run
from pipeline.storage.workspace import Workspace

MOST_VALUES = 6  # a column of more numbers is cut into bands
MOST_SUBGROUPS = 50
NOT_GIVEN = "not given"


def subgroups(
    dataset: StrPath | None = None,
    by: Sequence[str] | str = (),
    *,
    artifacts: StrPath | Workspace = "artifacts",
) -> pd.DataFrame:
    """Score the latest run's recommended model in each subgroup, and write `subgroups.csv`.

    Parameters
    ----------
    dataset : str or Path, optional
        A classified set. By default, the one extracted last.
    by : str or sequence of str
        Columns of the label sheet, or "eye". Numbers are cut into thirds, unless the cuts follow
        the name, as in "age:50,65".
    artifacts : str or Path, default="artifacts"
        Where the set was extracted to.

    Returns
    -------
    DataFrame
        Each subgroup's counts and metrics, on the `images` of the headline. Where those are the
        test split, the out-of-fold predictions of the other images get rows too.

    Examples
    --------
    >>> import pipeline
    >>> _ = pipeline.extract("eyes", "cdr", labelling=pipeline.Labelling(sheet="labels.csv"))
    >>> _ = pipeline.classify("eyes")
    >>> pipeline.subgroups("eyes", ["camera", "age:60"])["subgroup"].tolist()
    ['a', 'b', 'under 60', '60 and over']
    """
    if not by:
        raise InputError("Name a column of the label sheet with --by.")
    folder = Workspace.at(artifacts).find(dataset)
    with locked(folder.path):
        found = subgroup_table(
            Outcome.read(latest_run(folder)), [by] if isinstance(by, str) else by
        )
        write_csv(folder.path / "subgroups.csv", found)
    found.attrs = {"file": folder.path / "subgroups.csv"}
    return found


def subgroup_table(outcome: Outcome, by: Sequence[str]) -> pd.DataFrame:
    """Return a run's metrics in each subgroup."""
    table, rows = outcome.run.usable(), []
    sheet = outcome.run.sheet_columns(table)
    if "eye" in table and "eye" not in sheet:
        sheet["eye"] = table["eye"]
    scored = _scored(outcome)
    for request in by:
        column, subgroup_of = _subgroups(sheet.set_axis(table["path"]), request)
        for images, predictions in scored.items():
            keys = subgroup_of[predictions["path"]].array
            for name, part in predictions.groupby(keys, observed=True):
                y, score, groups = (part[c].to_numpy() for c in ("label", "probability", "group"))
                rows.append(
                    {"column": column, "subgroup": name, "images": images, "n": len(y)}
                    | {"n_glaucoma": y.sum(), "n_patients": len(set(groups))}
                    | summarise(y, score, groups)
                )
    return pd.DataFrame(rows)


def subgroup_summary(found: pd.DataFrame) -> pd.DataFrame:
    """Return the main columns of a subgroup table, as text."""
    names = ["column", "subgroup", "images", "n", "n_glaucoma"]
    shown = with_ranges(found, names, ["auc", "sensitivity", "specificity"])
    return shown.rename(columns={"n_glaucoma": "with glaucoma", "auc": "AUC"})


def _scored(outcome: Outcome) -> dict[str, pd.DataFrame]:
    chosen, best = outcome.predictions[outcome.predictions["chosen"]], outcome.recommended
    if outcome.is_nested:
        return {"all": chosen}
    if best["validated_on"] != "folds" or best["n_seen"]:
        return {"test": chosen}
    folded = outcome.table("out_of_fold.csv")
    is_best = is_model(folded, best[KEY]) & (folded["repeat"] == 0)
    return {"test": chosen, "out of fold": folded[is_best]}


def _subgroups(sheet: pd.DataFrame, request: str) -> tuple[str, pd.Series]:
    name, _, given = (request, "", "") if request in sheet else request.partition(":")
    column = named(sheet, name)
    values, text = numbers(sheet[column]), words(sheet[column])
    if not given and (values is None or values.nunique() <= MOST_VALUES):
        if text.nunique() > MOST_SUBGROUPS:
            raise InputError(f"The column {column!r} has {text.nunique()} values: too many.")
        spelled = sheet[column].str.strip().groupby(text).transform("first")
        return column, spelled.fillna(NOT_GIVEN)
    if values is None:
        raise InputError(f"The column {column!r} holds words, so it cannot be cut at {given}.")
    try:
        thirds = values.quantile([1 / 3, 2 / 3], interpolation="nearest")
        cuts = sorted({float(cut) for cut in (given.split(",") if given else thirds)})
    except ValueError as error:
        raise InputError(f"Give the cuts as numbers, as in {name}:50,65; not {given}.") from error
    middle = (f"{low:g} to under {high:g}" for low, high in pairwise(cuts))
    titles = [f"under {cuts[0]:g}", *middle, f"{cuts[-1]:g} and over"]
    bands = pd.cut(values, [-np.inf, *cuts, np.inf], right=False, labels=titles)
    return column, bands.cat.add_categories(NOT_GIVEN).fillna(NOT_GIVEN)
