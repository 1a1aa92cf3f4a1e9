"""A comparison in words and as tables, for the terminal and the report alike."""

import pandas as pd

from classifiers.names import AVERAGE
from pipeline.comparison.baselines import RATIO, SCREENING_MODEL
from pipeline.comparison.nested import is_too_small
from pipeline.comparison.outcome import Outcome
from pipeline.comparison.scoring import with_range
from pipeline.datasets.sources import DEMO

LEGEND = (
    "* marks the recommended model.",
    "= marks a model whose test AUC cannot be told apart from the recommended model's.",
)


def verdict(outcome: Outcome) -> list[str]:
    """Return the recommendation with its grounds, the figure to quote, and the baselines."""
    best, headline = outcome.recommended, outcome.headline.iloc[0]
    figures = "AUC {}, accuracy {}, sensitivity {} and specificity {}".format(
        *(with_range(headline, name) for name in ("auc", "accuracy", "sensitivity", "specificity"))
    )
    counts = f"{headline['n']} images"
    if headline["n_patients"] < headline["n"]:
        counts += f" of {headline['n_patients']} patients"
    if outcome.is_nested:
        estimate = (
            f"The test split of {best['n_test']} images is too small to mean much, so the figure "
            f"to quote is a nested estimate over {counts}, in which each fold chose its own model: "
            f"{figures}. On the test split alone, it has AUC {with_range(best, 'auc')}."
        )
    else:
        estimate = f"On the test split, {counts}, it has {figures}."
    sentences = [
        f"Recommended: {model_title(best)}, saved as {best['model']}. {_grounds(outcome)}",
        estimate,
        *(_against(baseline) for _, baseline in outcome.headline.iloc[1:].iterrows()),
    ]
    if outcome.run.metadata().identity == DEMO:
        sentences.insert(0, "These eyes are synthetic. Their scores say nothing about glaucoma.")
    return sentences


def caveats(outcome: Outcome) -> list[str]:
    """Return what a reader must know before trusting the figures."""
    dataset, table, sentences = outcome.run.metadata(), outcome.run.usable(), []
    if not outcome.settings.folds:
        sentences.append(
            "Release 0.2.0 made this run. The intervals in its table are too narrow on few images, "
            "and it has no baselines. Run `classify` again to mend that."
        )
    elif missing := [
        b for b in (SCREENING_MODEL, RATIO) if b not in set(outcome.headline["model"])
    ]:
        sentences.append(
            f"There is no baseline from the {' or the '.join(missing)}. To add it, run `extract` "
            "with --features screening, and `classify` again."
        )
    if not outcome.is_nested and is_too_small(table[table["split"] == "test"]):
        sentences.append(
            "The test split is too small to mean much, and no nested estimate could be made of "
            "this run. `cross-validate` scores every image."
        )
    if dataset.split == "random":
        sentences.append("The split is by image, so patients and copies may leak into the test.")
    elif unknown := (table["patient"] == "").sum():
        sentences.append(
            f"The patients of {unknown} images are unknown, so each counts as its own patient, "
            "and leakage by patient was not checked."
        )
    for _, row in outcome.leaders().iterrows():
        sentences += _about_features(row)
    return sentences


def model_title(row: pd.Series) -> str:
    """Return a name for a model that no other row of the results shares."""
    balancing = "no balancing" if row["balance"] == "none" else "SMOTE+Tomek"
    if row["classifier"] == AVERAGE:
        return f"the average of each extractor's SLE in {row['features']}, with {balancing}"
    return f"{row['features']} with {row['classifier']} and {balancing}"


def comparison_table(outcome: Outcome) -> pd.DataFrame:
    """Return each model's main metrics as text, from the first in rank to the last."""
    results = outcome.results.sort_values("rank", kind="stable")
    rows = [row for _, row in results.iterrows()]
    marks = results["differs_from_recommended"].map({True: "", False: "="})
    return pd.DataFrame(
        {
            "": marks.mask(results["recommended"], "*"),
            "features": [_features_title(row, outcome) for row in rows],
            "balance": results["balance"],
            "classifier": results["classifier"],
            "test AUC (95%)": [with_range(row, "auc") for row in rows],
            "accuracy (95%)": [with_range(row, "accuracy") for row in rows],
            "sens.": results["sensitivity"].map("{:.3f}".format),
            "spec.": results["specificity"].map("{:.3f}".format),
            "macro F1": results["macro_f1"].map("{:.3f}".format),
            "validation AUC": results["validation_auc"].map("{:.3f}".format),
            "rank": results["rank"].map("{:.0f}".format).replace("nan", ""),
        }
    )


def baseline_table(outcome: Outcome) -> pd.DataFrame:
    """Return the headline AUC and each baseline's, as text."""
    (_, own), *baselines = outcome.headline.iterrows()
    rows = [[own["model"], with_range(own, "auc"), "", "", own["n"]]]
    for _, one in baselines:
        name = one["model"] + (" (has seen some)" if one["n_seen"] else "")
        rows.append(
            [
                name,
                with_range(one, "auc"),
                with_range(one, "lead"),
                _p(one).removeprefix("= "),
                one["n"],
            ]
        )
    return pd.DataFrame(rows, columns=["model", "AUC (95%)", "lead (95%)", "p", "images"])


def _p(baseline: pd.Series) -> str:
    return "< 0.001" if baseline["p_holm"] < 0.001 else f"= {baseline['p_holm']:.3f}"


def _features_title(row: pd.Series, outcome: Outcome) -> str:
    if row["from_scratch"]:
        return f"{row['features']} (scratch)"
    is_trained = any(outcome.settings.extractors[n].network for n in row["features"].split("+"))
    return f"{row['features']} (fine-tuned)" if is_trained else row["features"]


def _grounds(outcome: Outcome) -> str:
    best, settings = outcome.recommended, outcome.settings
    if not settings.folds:
        return "It had the highest AUC on the validation split."
    where = "the validation split"
    if best["validated_on"] == "folds":
        drawn = f", drawn {settings.repeats} times" if settings.repeats > 1 else ""
        where = f"{settings.folds} folds outside the test split{drawn}"
    found = f"AUC {with_range(best, 'validation_auc')} on {best['n_validation']} images"
    if best["validated_on"] == "seen images":
        return f"It ranks first with {found}, which its networks had seen."
    if not best["contender"]:
        return f"In {where}, it has {found}, which leads the others' best by over a standard error."
    return (
        f"It ranks first in {where}, with {found}. Among the models within one standard error of "
        "the best, an average or else the simplest is preferred."
    )


def _against(baseline: pd.Series) -> str:
    source = f" (from {baseline['source']})" if baseline["model"] == RATIO else ""
    sentence = f"Baseline, {baseline['model']}{source}: AUC {with_range(baseline, 'auc')}"
    rival = "it"
    if baseline["auc"] <= 0.5:
        sentence, rival = f"{sentence}, which is no better than chance", "chance"
    relation = "beats" if baseline["lead"] > 0 else "is worse than"
    relation = relation if baseline["differs"] else "cannot be told apart from"
    sentence += f". The recommended model {relation} {rival} (corrected p {_p(baseline)})."
    if baseline["n_seen"]:
        sentence += f" This baseline was trained on {baseline['n_seen']:.0f} of these images."
    if baseline["n_missing"]:
        sentence += (
            f" Its median stood in for {baseline['n_missing']:.0f} that it could not measure."
        )
    return sentence


def _about_features(row: pd.Series) -> list[str]:
    name, sentences = row["features"], []
    if not row["contender"] and not row["recommended"]:
        sentences.append(
            {
                "validation split": f"{name} was trained on the folds' images, so only the "
                "validation split could speak for it, and that showed no clear lead. Give "
                "--train-folds to rank it like the others.",
                "folds": f"{name} could be scored only on the {row['n_validation']} images that "
                "its networks had not seen, and those showed no clear lead.",
                "seen images": f"{name} could not be recommended, since its networks were "
                "trained on the folds' images. Give --disc-weights or --start ones that were not.",
            }[row["validated_on"]]
        )
    if row["n_seen"]:
        sentences.append(
            f"The rows of {name} are not independent: {row['n_seen']} test images helped to train "
            "the networks behind them."
        )
    if row["n_missing"]:
        sentences.append(
            f"{name} lacks features for {row['n_missing']} test image(s); the training median "
            "stood in, so that all rows score the same images."
        )
    if row["from_scratch"]:
        sentences.append(f"{name} was trained from scratch, with no ImageNet weights.")
    return sentences
