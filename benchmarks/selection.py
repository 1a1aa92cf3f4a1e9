"""How far the recommended model falls below the best, when it is chosen on a third of a set.

python -m benchmarks.selection --dataset acrima --artifacts artifacts

Every frozen extractor that the set has been extracted with takes part.
"""

from pathlib import Path

import click
import pandas as pd

from classifiers.balancing import is_uneven
from classifiers.fitting import Plan
from classifiers.metrics import auc
from pipeline.comparison.averaging import average_of
from pipeline.comparison.candidates import candidate
from pipeline.comparison.folds import Folds, default_folds
from pipeline.comparison.matrices import Matrix, read_matrices
from pipeline.comparison.scoring import rows_of
from pipeline.comparison.selection import select
from pipeline.datasets.splits import assign_groups
from pipeline.storage.workspace import Workspace


def shortfall(matrices: list[Matrix], table: pd.DataFrame, seed: int) -> dict[str, object]:
    """Return the AUC, on the other two thirds, of the recommended model and of the best."""
    table = table.assign(split=assign_groups(table, {"train": 1, "test": 2}, seed))
    y = table["label"].to_numpy()
    plan = Plan(balances=["smote-tomek", "none"] if is_uneven(y) else ["smote-tomek"], seed=seed)
    folds = Folds.draw(table, *default_folds((table["split"] == "train").sum()), seed)
    candidates = [candidate(matrix, table, folds, plan) for matrix in matrices]
    candidates += average_of(candidates, folds)
    validated, singles = [one.validated() for one in candidates], slice(len(matrices))
    singly = select(candidates[singles], validated[singles]).ranked[0]
    chosen = select(candidates, validated).ranked[0]
    tested = pd.concat([one.tested() for one in candidates], axis=1)
    aucs = {key: auc(y[rows_of(tested)], score.to_numpy()) for key, score in tested.items()}
    best = max(aucs, key=aucs.__getitem__)
    return {
        "seed": seed,
        "models": len(aucs),
        "recommended": " ".join(chosen),
        "auc": aucs[chosen],
        "best": " ".join(best),
        "shortfall": aucs[best] - aucs[chosen],
        "auc_without_average": aucs[singly],
    }


@click.command(help=__doc__)
@click.option("--dataset", required=True)
@click.option("--artifacts", type=click.Path(exists=True, path_type=Path), default="artifacts")
@click.option("--seeds", default=3, help="How many thirds to draw.")
def main(dataset: str, artifacts: Path, seeds: int) -> None:
    """Print a row for each third."""
    folder = Workspace.at(artifacts).find(dataset)
    table = folder.usable()
    matrices = read_matrices(folder, (), table)
    fair = [one for one in matrices if not (one.is_trained or one.learned_from.any())]
    rows = pd.DataFrame(shortfall(fair, table, seed) for seed in range(seeds))
    click.echo(rows.round(3).to_string(index=False))


if __name__ == "__main__":
    main()
