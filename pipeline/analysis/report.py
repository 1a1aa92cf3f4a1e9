"""Putting the report together."""

import io
import logging
from pathlib import Path

import matplotlib
import pandas as pd
import simplejpeg
from matplotlib.figure import Figure

from features.files import atomic
from features.training.settings import History, TrainingLog
from pipeline.analysis import figures
from pipeline.analysis.audit import audit_folder, thumbnail
from pipeline.analysis.explain import CAVEAT, explain_folder, heat_summary
from pipeline.comparison.scoring import KEY, ranked, with_range
from pipeline.comparison.summary import LEGEND, comparison_table, verdict
from pipeline.core.errors import InputError
from pipeline.core.files import (
    StrPath,
    copy_file,
    locked,
    without_apostrophe,
    write_csv,
    write_text,
)
from pipeline.core.records import read_record, to_json
from pipeline.core.templating import data_url, render
from pipeline.datasets.labels import CLASSES
from pipeline.datasets.splits import SPLITS
from pipeline.storage.runs import RunSettings, latest_run, read_settings
from pipeline.storage.workspace import DatasetFolder, Workspace

log = logging.getLogger(__name__)

MISTAKES = 12
METRICS = (
    "accuracy", "auc", "sensitivity", "specificity", "precision", "f1", "precision_normal",
    "f1_normal", "macro_precision", "macro_recall", "macro_f1", "g_mean",
    "sensitivity_at_95_specificity", "brier",
)  # fmt: skip


def report(dataset: StrPath | None = None, *, artifacts: StrPath | Workspace = "artifacts") -> Path:
    """Write the latest run's `report.html` and `figures`, and return the page's path."""
    folder = Workspace.at(artifacts).find(dataset)
    with locked(folder.path):
        run = latest_run(folder)
        write_text(run.path / "report.html", _page(run, folder))
        made = [run.path / "report.html"]
        for name in ("figures", "audit", "explain"):
            made += (run.path / name).glob("[!.]*")
        for path in made:
            copy_file(path, folder.path / path.relative_to(run.path))
    return folder.path / "report.html"


def _page(run: DatasetFolder, home: DatasetFolder) -> str:
    settings, metadata, table = (
        read_settings(run),
        run.metadata(),
        run.usable(),
    )
    results = pd.read_csv(run.path / "results.csv")
    predictions = pd.read_csv(run.path / "predictions.csv", converters={"path": without_apostrophe})
    saved = results[results["balance"] == settings.balances[0]]
    leaders = results.loc[sorted(ranked(saved).drop_duplicates("features").index)]
    by_model = predictions.set_index(KEY).sort_index()
    models = {
        f"{row['features']} {row['classifier']}": by_model.loc[[tuple(row[KEY])]]
        for _, row in leaders.iterrows()
    }
    plots = {
        "ROC": figures.roc(models),
        "Precision and recall": figures.precision_recall(models),
        "Calibration": figures.calibration(models),
        "Confusion matrices": figures.confusion(models),
        "F1 against inference time": figures.f1_against_time(saved),
    }
    if histories := _histories(settings, home):
        plots["Training"] = figures.training(histories)

    counts = pd.crosstab(table["label"].map(CLASSES), table["split"])[list(SPLITS)]
    counts = counts.rename_axis("class").reset_index()
    write_csv(run.path / "figures" / "class_counts.csv", counts)
    best = results[results["recommended"]].iloc[0]
    findings, heat = audit_folder(run, run.path / "audit").findings(), _heat(run, home)
    return render(
        "report.html",
        name=metadata.name,
        verdict=verdict(results, metadata),
        comparison=comparison_table(results),
        legend=LEGEND,
        best={metric.replace("_", " "): with_range(best, metric) for metric in METRICS},
        counts=counts,
        left_out=run.images().query("status != 'ok'")["reason"].value_counts().to_dict(),
        findings=findings,
        pairs=_picture(run.path / "audit" / "pairs.jpg"),
        plots={title: _saved(plot, title, run) for title, plot in plots.items()},
        heat=heat,
        caveat=CAVEAT,
        gradcam=_picture(run.path / "explain" / "gradcam.jpg"),
        mistakes=_mistakes(run, by_model.loc[[tuple(best[KEY])]]),
        settings=to_json(
            {"split": metadata.split, "test_share": metadata.test_share, "seed": metadata.seed}
            | {"classify": settings},
            indent=1,
        ),
    )


def _heat(run: DatasetFolder, home: DatasetFolder) -> list[str]:
    try:
        shares = explain_folder(run, home, ())
    except InputError as error:  # the photographs may have moved since
        log.warning(f"The report has no Grad-CAM: {error}")
        return []
    return [] if shares.empty else heat_summary(shares)


def _histories(settings: RunSettings, home: DatasetFolder) -> dict[str, History]:
    paths = {
        name: (home.path / one.network).with_name("history.json")
        for joined, extractors in settings.features.items()
        for name, one in zip(joined.split("+"), extractors, strict=True)
        if one.network
    }
    logs = {name: read_record(path, TrainingLog) for name, path in paths.items() if path.exists()}
    return {name: one.chosen.epochs for name, one in logs.items()}


def _saved(figure: Figure, title: str, run: DatasetFolder) -> str:
    """Save the figure as PDF and PNG, and return it as SVG for the page."""
    stem, drawn = title.lower().replace(" ", "_"), io.BytesIO()
    with matplotlib.rc_context({"pdf.fonttype": 42}):  # journals refuse the default, Type 3
        for ending in ("pdf", "png"):
            with atomic(run.path / "figures" / f"{stem}.{ending}") as scratch:
                figure.savefig(scratch, dpi=300)
        figure.savefig(drawn, format="svg")
    return data_url(drawn.getvalue(), "image/svg+xml")


def _picture(path: Path) -> str:
    return data_url(path.read_bytes(), "image/jpeg") if path.exists() else ""


def _mistakes(run: DatasetFolder, predictions: pd.DataFrame) -> list[dict[str, object]]:
    scored = predictions.assign(error=(predictions["probability"] - predictions["label"]).abs())
    worst = scored[scored["error"] > 0.5].nlargest(MISTAKES, "error")
    return [
        {
            "path": row["path"],
            "truth": CLASSES[row["label"]],
            "probability": row["probability"],
            "picture": data_url(simplejpeg.encode_jpeg(thumbnail(file, 240)), "image/jpeg"),
        }
        for (_, row), file in zip(worst.iterrows(), run.files(worst), strict=True)
    ]
