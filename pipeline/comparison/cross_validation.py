"""`cross-validate`: every model over all images, with patients and copies kept together."""

import logging
from collections.abc import Sequence

import pandas as pd

from classifiers.fitting import Plan
from classifiers.names import Balance
from features.files import digest
from pipeline.comparison import scoring
from pipeline.comparison.averaging import average_of
from pipeline.comparison.candidates import require_trained, trained_in_folds
from pipeline.comparison.folds import Folds, can_fit_without
from pipeline.comparison.matrices import Matrix, labelled_rows, read_matrices
from pipeline.comparison.validation import Candidate
from pipeline.core.errors import InputError
from pipeline.core.files import StrPath, copy_file, locked, write_csv
from pipeline.storage.runs import dated_folder
from pipeline.storage.workspace import DatasetFolder, Workspace

log = logging.getLogger(__name__)

LATEST, ALL = "cross_validation.csv", "cross_validations"


def cross_validate(
    dataset: StrPath | None = None,
    features: Sequence[str] | str = (),
    *,
    folds: int = 5,
    repeats: int = 3,
    balance: Balance = "smote-tomek",
    train_folds: bool = False,
    seed: int = 0,
    artifacts: StrPath | Workspace = "artifacts",
) -> pd.DataFrame:
    """Score every model on all images, each by a fit without its patient. Nothing is chosen.

    Parameters
    ----------
    dataset : str or Path, optional
        An extracted set. By default, the one extracted last.
    features : str or sequence of str, optional
        The matrices, where "A+B" joins two. By default, every current one.
    folds, repeats : int, default=5 and 3
        The number of folds, and of times that they are drawn.
    balance : {"smote-tomek", "none"}, default="smote-tomek"
        What to do about uneven classes, within each fold.
    train_folds : bool, default=False
        Train each trained extractor again without each fold. Otherwise it is refused, since its
        cache has seen the labels.
    seed : int, default=0
        The seed of the folds and the classifiers.
    artifacts : str or Path, default="artifacts"
        Where the set was extracted to.

    Returns
    -------
    DataFrame
        Each model's metrics over the repeats. `attrs["folder"]` keeps this table, every prediction
        and each fold's metrics, whatever is run later.

    Examples
    --------
    >>> import pipeline
    >>> pipeline.cross_validate("eyes", "cdr", folds=2, repeats=1)["n_test"].unique().tolist()
    [24]
    """
    if folds < 2:
        raise InputError("Cross-validation needs at least 2 folds.")
    workspace = Workspace.at(artifacts)
    folder = workspace.find(dataset)
    with locked(folder.path):
        table = labelled_rows(folder)
        names = [features] if isinstance(features, str) else features
        matrices = read_matrices(folder, names, table)
        if train_folds:
            require_trained(matrices)
        else:
            matrices = _frozen(matrices, were_named=bool(names))
        table = table.assign(split="train")
        drawn = Folds.draw(table, folds, repeats, seed)
        if not all(can_fit_without(table, mask) for mask in drawn.held_out()):
            raise InputError(f"Without one of {folds} folds, too few images of a class are left.")
        plan, cache = Plan(balances=[balance], seed=seed), workspace.image_cache
        candidates = [Candidate(matrix, table, drawn, plan) for matrix in matrices]
        candidates = [trained_in_folds(one, drawn, folder, cache) for one in candidates]
        candidates += average_of(candidates, drawn)
        scores = pd.concat([one.validated() for one in candidates], axis=1)
        results = scoring.metrics_table(scores, table, seed).reset_index()
        seen = {one.matrix.name: int(one.matrix.seen.sum()) for one in candidates}
        results = results.assign(
            folds=folds, repeats=repeats, n_seen=results["features"].map(seen), seed=seed
        )
        results.attrs = {"folder": _kept(folder, results, scoring.long_table(scores, table)).path}
    return results


def _frozen(matrices: list[Matrix], were_named: bool) -> list[Matrix]:
    frozen = [matrix for matrix in matrices if not matrix.is_trained]
    if trained := [matrix.name for matrix in matrices if matrix.is_trained]:
        refusal = (
            f"{', '.join(trained)} has seen training labels, so its cache cannot be "
            "cross-validated. Give --train-folds to train it once for each fold."
        )
        if were_named or not frozen:
            raise InputError(refusal)
        log.warning("Left out: %s", refusal)
    return frozen


def _kept(folder: DatasetFolder, results: pd.DataFrame, predictions: pd.DataFrame) -> DatasetFolder:
    if (folder.path / LATEST).exists() and not (folder.path / ALL).exists():
        copy_file(folder.path / LATEST, folder.path / ALL / "earlier" / LATEST)  # 0.2.0's only copy
    kept = dated_folder(folder.path / ALL, digest(results.to_csv())[:8])
    write_csv(kept.path / "out_of_fold.csv", predictions)
    write_csv(kept.path / "folds.csv", scoring.fold_table(predictions))
    write_csv(kept.path / LATEST, results)
    copy_file(kept.path / LATEST, folder.path / LATEST)
    return kept
