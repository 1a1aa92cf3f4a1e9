"""`study`: how models that were trained on some sets score on others."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict

import pandas as pd

from classifiers.metrics import summarise
from classifiers.names import Balance
from features.files import digest
from features.recipe import Recipe
from pipeline.analysis.study_report import write_study_report
from pipeline.comparison.baselines import cached_baselines
from pipeline.comparison.classification import classify
from pipeline.comparison.commands import STUDY_COMMAND, command, recipe_options
from pipeline.comparison.matrices import Matrix
from pipeline.comparison.outcome import Outcome
from pipeline.comparison.pooling import Member, pool, without_duplicates
from pipeline.comparison.scoring import KEY, is_model
from pipeline.core.errors import InputError
from pipeline.core.files import StrPath, locked, own_folder, write_csv, write_text
from pipeline.datasets.manifest import Protocol
from pipeline.datasets.sources import Labelling
from pipeline.extraction.extract import extract, extract_baselines
from pipeline.extraction.recipes import completed
from pipeline.storage.runs import latest_run
from pipeline.storage.workspace import DatasetFolder, Workspace

log = logging.getLogger(__name__)


def study(
    datasets: Sequence[StrPath],
    features: Sequence[str] | str = "dinov2",
    *,
    test_on: Sequence[StrPath] = (),
    recipes: Sequence[Recipe] = (),
    balance: Balance | None = None,
    baselines: bool = True,
    seed: int = 0,
    data_root: StrPath = "data",
    artifacts: StrPath | Workspace = "artifacts",
) -> pd.DataFrame:
    """Train on each set and on all but one, and test on the others, with duplicates removed.

    Parameters
    ----------
    datasets : sequence of str or Path
        Public sets or folders. One that has been extracted before keeps its label sheet.
    features : str or sequence of str, default="dinov2"
        The frozen extractors to choose among, where "A+B" joins two.
    test_on : sequence of str or Path, optional
        Test only on these, and train on each of `datasets` and on all of them together.
    recipes : sequence of Recipe, optional
        The settings of those extractors that should not have their defaults.
    balance : {"smote-tomek", "none"}, optional
        As for `classify`.
    baselines : bool, default=True
        Also score each test set with the built-in screening model.
    seed : int, default=0
        The seed of the folds and the classifiers.
    data_root, artifacts : str or Path
        Where the public sets lie, and where the outputs go.

    Returns
    -------
    DataFrame
        `matrix.csv`: the metrics of what was `trained_on` some sets and `tested_on` another, and of
        the baselines. `attrs["folder"]` holds it, the report and the models.

    Examples
    --------
    >>> import pipeline
    >>> matrix = pipeline.study(["demo"], "cdr", test_on=["eyes"], baselines=False)
    >>> matrix[["trained_on", "tested_on", "n"]].values.tolist()
    [['demo', 'eyes', 24], ['vertical cup-to-disc ratio', 'eyes', 24]]
    """
    names = [features] if isinstance(features, str) else list(features)
    settled = {one.name: one for one in completed([*names, *recipes], seed)}
    if trained := [name for name, recipe in settled.items() if recipe.epochs]:
        raise InputError(f"A study takes frozen extractors, and {', '.join(trained)} is trained.")
    workspace, given = Workspace.at(artifacts), [*test_on, *datasets]
    folders = [_extracted(one, [*settled.values()], data_root, workspace) for one in given]
    if not datasets or len(set(folders)) < max(2, len(given)):
        raise InputError("A study needs a set to train on and another to test on, each named once.")
    if baselines:
        for folder in folders[: len(test_on) or None]:
            extract_baselines(folder.path, artifacts=workspace)
    members = without_duplicates(folders, workspace.image_cache)
    tested, pooled = members[: len(test_on) or None], members[len(test_on) :]
    settings = {k: v for recipe in settled.values() for k, v in recipe_options(recipe).items() if v}
    line = command(
        "study",
        {"dataset": list(datasets), "test_on": list(test_on), **settings, "features": names}
        | {"balance": balance, "no_baselines": not baselines, "seed": seed}
        | {"data_root": data_root, "artifacts": workspace.path},
    )
    home = workspace.below(f"study-{digest(line)[:8]}")
    with locked(own_folder(home.path)):
        write_text(home.path / STUDY_COMMAND, line + "\n")
        rows = []
        for train in _training_sets(pooled, leave_one_out=not test_on):
            test = [one for one in tested if one.name not in {other.name for other in train}]
            folder = pool(train, test, list(settled), home)
            log.info("Training on %s.", folder.path.name)
            classify(folder.path, names, balance=balance, seed=seed, artifacts=home)
            rows += _model_rows(folder, len(train))
        matrix = pd.DataFrame(rows + [row for one in tested for row in _baseline_rows(one)])
        write_csv(home.path / "matrix.csv", matrix)
        notes = write_study_report(home.path, matrix, members, line)
    matrix.attrs = {"folder": home.path, "notes": notes}
    return matrix


def _extracted(
    dataset: StrPath, recipes: list[Recipe], data_root: StrPath, workspace: Workspace
) -> DatasetFolder:
    labelling, protocol = None, None
    with suppress(InputError):
        stored = workspace.find(dataset).metadata()
        dataset = stored.identity
        labelling = Labelling(**asdict(stored.labelling)) if stored.labelling else None
        protocol = Protocol(split=stored.split, test_share=stored.test_share, seed=stored.seed)
    path = extract(
        dataset,
        recipes,
        data_root=data_root,
        artifacts=workspace,
        labelling=labelling,
        protocol=protocol,
    )
    return DatasetFolder(path)


def _training_sets(pooled: list[Member], leave_one_out: bool) -> list[list[Member]]:
    together = [pooled]
    if leave_one_out:
        together = [pooled[:n] + pooled[n + 1 :] for n in range(len(pooled))]
    return [[one] for one in pooled] + [several for several in together if len(several) > 1]


def _model_rows(folder: DatasetFolder, sets: int) -> list[dict[str, object]]:
    outcome, table = Outcome.read(latest_run(folder)), folder.usable()
    best, predictions = outcome.recommended, outcome.table("predictions.csv")
    seen = Matrix.read(folder, best["features"], table).seen
    scored = table.assign(seen=seen).merge(
        predictions.loc[is_model(predictions, best[KEY]), ["path", "probability"]]
    )
    about = {"sets": sets, "model": f"{folder.path.name}/{best['model']}"}
    return [
        _row(folder.path.name, str(name), rows, rows["probability"], rows["seen"].sum())
        | about
        | best.filter(like="validation_auc").to_dict()
        for name, rows in scored.groupby("set", sort=False)
    ]


def _baseline_rows(member: Member) -> list[dict[str, object]]:
    rows = []
    for one in cached_baselines(member.folder, member.table):
        row = _row(one.name, member.name, member.table, pd.Series(one.filled()), one.saw.sum())
        rows.append({k: v for k, v in row.items() if k.startswith(("t", "n", "auc"))} | {"sets": 0})
    return rows


def _row(
    trained_on: str, tested_on: str, images: pd.DataFrame, score: pd.Series, seen: int
) -> dict[str, object]:
    y, groups = images["label"].to_numpy(), images["group"].to_numpy()
    counts = {"n": len(y), "n_patients": len(set(groups)), "n_seen": int(seen)}
    named = {"trained_on": trained_on, "tested_on": tested_on}
    return {**named, **counts, **summarise(y, score.to_numpy(), groups)}
