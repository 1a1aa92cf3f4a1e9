"""Putting the report together."""

import io
import json
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
import simplejpeg
from matplotlib.figure import Figure

from features.storage import atomic
from pipeline.auditing import audit_folder, thumbnail
from pipeline.comparison.scoring import KEY, with_range
from pipeline.comparison.verdict import LEGEND, comparison_table, verdict
from pipeline.data.splits import PARTS
from pipeline.errors import InputError
from pipeline.explaining import CAVEAT, explain_folder, heat_summary
from pipeline.html import data_url, render
from pipeline.indexing import CLASSES
from pipeline.outputs import copy_file, locked, read_json, without_apostrophe, write_csv, write_text
from pipeline.progress import say
from pipeline.reporting import figures
from pipeline.workspace import FORMAT, DatasetFolder, StrPath, Workspace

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
        run = folder.latest_run()
        write_text(run.path / "report.html", _page(run, folder))
        made = [run.path / "report.html"]
        for name in ("figures", "audit", "explain"):
            made += (run.path / name).glob("[!.]*")
        for path in made:
            copy_file(path, folder.path / path.relative_to(run.path))
    return folder.path / "report.html"


def _page(run: DatasetFolder, home: DatasetFolder) -> str:
    settings, about, table = read_json(run.path / "run.json", FORMAT), run.about(), run.usable()
    results = pd.read_csv(run.path / "results.csv")
    predictions = pd.read_csv(run.path / "predictions.csv", converters={"path": without_apostrophe})
    saved = results[results["balance"] == settings["balances"][0]]
    ranked = saved.sort_values(["validation_auc", "validation_brier"], ascending=[False, True])
    leaders = results.loc[sorted(ranked.drop_duplicates("features").index)]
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

    counts = pd.crosstab(table["label"].map(CLASSES), table["split"])[list(PARTS)]
    counts = counts.rename_axis("class").reset_index()
    write_csv(run.path / "figures" / "class_counts.csv", counts)
    best = results[results["recommended"]].iloc[0]
    findings, heat = audit_folder(run, run.path / "audit").findings(), _heat(run, home)
    return render(
        "report.html",
        name=about["name"],
        verdict=verdict(results, about),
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
        settings=json.dumps(
            {key: about[key] for key in ("split", "test_share", "seed")} | {"classify": settings},
            indent=1,
        ),
    )


def _heat(run: DatasetFolder, home: DatasetFolder) -> list[str]:
    try:
        shares = explain_folder(run, home, ())
    except InputError as error:  # the photographs may have moved since
        say(f"The report has no Grad-CAM: {error}")
        return []
    return [] if shares.empty else heat_summary(shares)


def _histories(settings: dict[str, Any], home: DatasetFolder) -> dict[str, list[dict[str, float]]]:
    records = (record for parts in settings["features"].values() for record in parts)
    paths = {
        record["recipe"]["name"]: (home.path / record["network"]).with_name("history.json")
        for record in records
        if record["network"]
    }
    return {name: read_json(p, 1)["chosen"]["epochs"] for name, p in paths.items() if p.exists()}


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
