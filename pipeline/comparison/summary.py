"""A comparison in words and as a table, for the terminal and the report alike."""

import pandas as pd

from pipeline.comparison.scoring import with_range
from pipeline.datasets.sources import DEMO
from pipeline.storage.workspace import DatasetMetadata


def verdict(results: pd.DataFrame, dataset: DatasetMetadata) -> list[str]:
    best = results[results["recommended"]].iloc[0]
    others = results[~results["recommended"]]
    sentences = [
        f"Recommended, on validation data: {best['features']} with {best['classifier']}. On "
        f"{best['n_test']} test images it has AUC {with_range(best, 'auc')} and accuracy "
        f"{with_range(best, 'accuracy')}.",
        f"By AUC, {(~others['differs_from_recommended']).sum()} of the other {len(others)} models "
        "cannot be told apart from it.",
        f"Size, format and border alone score AUC {with_range(best, 'shortcut_auc')} and accuracy "
        f"{best['shortcut_accuracy']:.3f}: the recommended model "
        + ("beats that." if best["beats_shortcut"] else "is not shown to beat that."),
    ]
    if dataset.identity == DEMO:
        sentences.insert(0, "These eyes are synthetic. Their scores say nothing about glaucoma.")
    if dataset.split == "random":
        sentences.append("The split is by image, so patients and copies may leak into the test.")
    for row in results.drop_duplicates("features").itertuples():
        if row.n_seen:
            sentences.append(
                f"The rows of {row.features} are not independent: {row.n_seen} test images "
                "helped to train the disc networks behind them."
            )
        if row.n_missing:
            sentences.append(
                f"{row.features} could not measure {row.n_missing} test image(s); "
                "the training median stood in, so that all rows score the same images."
            )
        if row.from_scratch:
            sentences.append(f"{row.features} was trained from scratch, with no ImageNet weights.")
    return sentences


def comparison_table(results: pd.DataFrame) -> pd.DataFrame:
    marks = results["differs_from_recommended"].map({True: "", False: "="})
    return pd.DataFrame(
        {
            "features": results["features"]
            + results["from_scratch"].map({True: " (scratch)", False: ""}),
            "balance": results["balance"],
            "classifier": results["classifier"],
            "accuracy (95%)": [with_range(row, "accuracy") for _, row in results.iterrows()],
            "AUC (95%)": [with_range(row, "auc") for _, row in results.iterrows()],
            "sens.": results["sensitivity"].map("{:.3f}".format),
            "spec.": results["specificity"].map("{:.3f}".format),
            "macro F1": results["macro_f1"].map("{:.3f}".format),
            "": marks.mask(results["recommended"], "*"),
        }
    )


LEGEND = "* recommended    = its AUC cannot be told apart from the recommended model's"
