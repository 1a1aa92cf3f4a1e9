"""The report's plots."""

from collections.abc import Iterable
from itertools import cycle
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix, precision_recall_curve, roc_curve

from classifiers.intervals import auc_estimate
from classifiers.names import AVERAGE, CLASSIFIERS

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
MARKERS = dict(zip((*CLASSIFIERS, "softmax", AVERAGE), "ov^<>spPD*Xh", strict=True))
Palette = dict[str, str]


class Model(NamedTuple):
    """A model's predictions, and how they are shown."""

    name: str
    colour: str
    y: np.ndarray
    score: np.ndarray
    groups: np.ndarray


def palette(names: Iterable[str]) -> Palette:
    """Give each name the colour that it keeps in every plot."""
    return dict(zip(dict.fromkeys(names), cycle(COLOURS)))


def roc(models: list[Model]) -> Figure:
    """Draw ROC curves, with each AUC and its interval in the legend."""
    figure, axes = _plot("1 - specificity", "Sensitivity", diagonal=True)
    for name, colour, y, score, groups in models:
        auc, low, high = auc_estimate(y, score, groups)
        label = f"{name}: AUC {auc:.3f} ({low:.3f}-{high:.3f})"
        axes.plot(*roc_curve(y, score)[:2], color=colour, label=label)
    return _with_legend(figure, columns=1)


def precision_recall(models: list[Model]) -> Figure:
    """Draw precision against recall."""
    figure, axes = _plot("Recall", "Precision")
    for name, colour, y, score, _ in models:
        precision, recall, _ = precision_recall_curve(y, score)
        axes.plot(recall, precision, color=colour, label=name, drawstyle="steps-post")
    axes.set_ylim(0, 1.03)
    return _with_legend(figure)


def calibration(models: list[Model]) -> Figure:
    """Draw the share with glaucoma against the probability, in bins of equal size."""
    figure, axes = _plot("Predicted probability", "Share with glaucoma", diagonal=True)
    for name, colour, y, score, _ in models:
        bins = int(np.clip(len(y) // 15, 3, 10))
        observed, predicted = calibration_curve(y, score, n_bins=bins, strategy="quantile")
        axes.plot(predicted, observed, marker="o", markersize=4, color=colour, label=name)
    return _with_legend(figure)


def decision_curve(models: list[Model]) -> Figure:
    """Draw each model's net benefit beside referring everyone or no one (Vickers 2006)."""
    figure, axes = _plot("Probability above which an eye is referred", "Net benefit")
    thresholds = np.linspace(0.01, 0.9, 90)
    for name, colour, y, score, _ in models:
        axes.plot(thresholds, net_benefit(y, score, thresholds), color=colour, label=name)
    everyone = net_benefit(y, np.ones(len(y)), thresholds)
    axes.plot(thresholds, everyone, "--", color="#999999", linewidth=1, label="refer everyone")
    axes.axhline(0, linestyle=":", color="black", linewidth=1, label="refer no one")
    axes.set_ylim(-0.1 * y.mean(), 1.05 * y.mean())
    return _with_legend(figure)


def net_benefit(y: np.ndarray, score: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Return the true referrals an eye, less the false ones at each threshold's odds."""
    referred = score > thresholds[:, None]
    return (referred @ y - referred @ (1 - y) * thresholds / (1 - thresholds)) / len(y)


def confusion(models: list[Model]) -> Figure:
    """Draw a confusion matrix for each model."""
    across = min(2, len(models))
    down = -(-len(models) // across)
    figure = Figure((4.6, 2.1 * down + 0.2), layout="constrained")
    for position, (name, _, y, score, _) in enumerate(models, start=1):
        axes = figure.add_subplot(down, across, position)
        counts = confusion_matrix(y, score > 0.5, labels=[0, 1])
        shares = counts / counts.sum(axis=1, keepdims=True)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for (row, column), count in np.ndenumerate(counts):
            ink = "white" if shares[row, column] > 0.6 else "black"
            axes.text(column, row, str(count), ha="center", va="center", color=ink)
        axes.set_xticks([0, 1], ["normal", "glaucoma"], fontsize=8)
        axes.set_yticks([0, 1], ["normal", "glaucoma"], fontsize=8, rotation=90, va="center")
        axes.set_title(name, fontsize=9)
        axes.set_xlabel("Predicted", fontsize=8)
        axes.set_ylabel("True", fontsize=8)
    return figure


def f1_against_time(results: pd.DataFrame, colours: Palette) -> Figure:
    """Draw each model's macro F1 on the test split against its time for an image."""
    figure, axes = _plot("Extraction and prediction, ms an image", "Macro F1")
    keys = []
    for features, rows in results.groupby("features", sort=False):
        colour = colours[str(features)]
        keys.append(Line2D([], [], color=colour, label=str(features)))
        for _, row in rows.iterrows():
            time = row["extract_ms"] + row["predict_ms"]
            axes.plot(time, row["macro_f1"], MARKERS[row["classifier"]], color=colour, alpha=0.7)
    for name in results["classifier"].unique():
        keys.append(Line2D([], [], marker=MARKERS[name], color="grey", linestyle="", label=name))
    figure.legend(handles=keys, loc="outside lower center", ncols=4, fontsize=7, frameon=False)
    return figure


def training(histories: dict[str, list[dict[str, float]]], colours: Palette) -> Figure:
    """Draw each trained network's losses by epoch."""
    figure, axes = _plot("Epoch", "Loss")
    for name, epochs in histories.items():
        curves = pd.DataFrame(epochs, index=range(1, len(epochs) + 1))
        axes.plot(curves["validation_loss"], ".-", color=colours[name], label=f"{name}, validation")
        axes.plot(curves["loss"], ":", color=colours[name], label=f"{name}, training")
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    return _with_legend(figure)


def _plot(across: str, up: str, diagonal: bool = False) -> tuple[Figure, Axes]:
    figure = Figure((4.6, 4.4), layout="constrained")
    axes = figure.add_subplot(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    if diagonal:
        axes.plot([0, 1], [0, 1], color="#BBBBBB", linewidth=1, linestyle="--")
    return figure, axes


def _with_legend(figure: Figure, columns: int = 2) -> Figure:
    figure.legend(loc="outside lower center", ncols=columns, fontsize=8, frameon=False)
    return figure
