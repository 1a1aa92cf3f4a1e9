"""Putting the report together."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from features.training.settings import History, TrainingLog
from pipeline.analysis import figures
from pipeline.analysis.audit import audit_folder
from pipeline.analysis.explain import CAVEAT
from pipeline.analysis.exports import save_latex, save_plot
from pipeline.analysis.illustrations import (
    heat_findings,
    moved_photographs,
    picture,
    worst_mistakes,
)
from pipeline.analysis.subgroups import subgroup_summary, subgroup_table
from pipeline.comparison import summary
from pipeline.comparison.commands import commands
from pipeline.comparison.outcome import Outcome
from pipeline.comparison.saved_model import at_prevalence
from pipeline.comparison.scoring import KEY, is_model, with_range
from pipeline.core.files import StrPath, copy_file, locked, write_csv, write_text
from pipeline.core.records import read_record
from pipeline.core.templating import render
from pipeline.datasets.labels import CLASSES
from pipeline.datasets.splits import SPLITS
from pipeline.storage.runs import RunSettings, latest_run
from pipeline.storage.workspace import DatasetFolder, Workspace

METRICS = {
    "auc": "AUC", "accuracy": "Accuracy", "sensitivity": "Sensitivity",
    "specificity": "Specificity", "sensitivity_at_95_specificity": "Sensitivity at 95% specificity",
    "precision": "Precision, glaucoma", "precision_normal": "Precision, normal",
    "f1": "F1, glaucoma", "f1_normal": "F1, normal", "macro_precision": "Macro precision",
    "macro_recall": "Macro recall", "macro_f1": "Macro F1", "g_mean": "G-mean",
    "brier": "Brier score",
}  # fmt: skip
EACH_FOLD = "each fold's choice"


def report(
    dataset: StrPath | None = None,
    *,
    by: Sequence[str] | str = (),
    artifacts: StrPath | Workspace = "artifacts",
) -> Path:
    """Write the latest run's `report.html`, with its plots and LaTeX tables in `figures`.

    Parameters
    ----------
    dataset : str or Path, optional
        A classified set. By default, the one extracted last.
    by : str or sequence of str, optional
        Columns of the label sheet to give results by, as `subgroups` takes them.
    artifacts : str or Path, default="artifacts"
        Where the set was extracted to.

    Returns
    -------
    Path
        The page, which needs no other file.

    Examples
    --------
    >>> import pipeline
    >>> pipeline.report("eyes").as_posix()
    'artifacts/eyes/report.html'
    """
    folder = Workspace.at(artifacts).find(dataset)
    with locked(folder.path):
        run = latest_run(folder)
        page = _page(Outcome.read(run), folder, [by] if isinstance(by, str) else list(by))
        write_text(run.path / "report.html", page)
        made = [run.path / "report.html"]
        for name in ("figures", "audit", "explain"):
            made += (run.path / name).glob("[!.]*")
        for path in made:
            copy_file(path, folder.path / path.relative_to(run.path))
    return folder.path / "report.html"


def _page(outcome: Outcome, home: DatasetFolder, by: list[str]) -> str:
    run, table, out = outcome.run, outcome.run.usable(), outcome.run.path / "figures"
    tables = {
        "headline": summary.baseline_table(outcome),
        "results": summary.comparison_table(outcome),
    }
    if by:
        write_csv(out / "subgroups.csv", found := subgroup_table(outcome, by))
        tables["subgroups"] = subgroup_summary(found)
    for name, content in tables.items():
        save_latex(content, out / f"{name}.tex")
    counts = pd.crosstab(table["label"].map(CLASSES), table["split"])[list(SPLITS)]
    write_csv(out / "class_counts.csv", counts := counts.rename_axis("class").reset_index())
    write_text(out / "commands.txt", "\n".join(lines := commands(outcome, by)) + "\n")
    plots = _plots(outcome, home, table["label"].mean()).items()
    return render(
        "report.html",
        dataset=run.metadata(),
        settings=outcome.settings,
        verdict=summary.verdict(outcome),
        caveats=[*summary.caveats(outcome), *filter(None, [moved_photographs(run)])],
        scored_on="all images, in nested folds" if outcome.is_nested else "the test split",
        tables=tables,
        legend=summary.LEGEND,
        best={title: with_range(outcome.headline.iloc[0], name) for name, title in METRICS.items()},
        counts=counts,
        test_share=(table["split"] == "test").mean(),
        left_out=run.images().query("status != 'ok'")["reason"].value_counts().to_dict(),
        findings=audit_folder(run, run.path / "audit").findings(),
        pairs=picture(run.path / "audit" / "pairs.jpg"),
        plots={
            title: save_plot(one, out / title.lower().replace(" ", "_")) for title, one in plots
        },
        heat=heat_findings(run, home),
        heat_caveat=CAVEAT,
        gradcam=picture(run.path / "explain" / "gradcam.jpg"),
        mistakes=worst_mistakes(run, outcome.predictions[outcome.predictions["chosen"]]),
        commands=lines,
    )


def _plots(outcome: Outcome, home: DatasetFolder, prevalence: float) -> dict[str, Figure]:
    predictions, results, leaders = outcome.predictions, outcome.results, outcome.leaders()
    histories = _histories(outcome.settings, home)
    colours = figures.palette([*leaders["features"], *results["features"], *histories, EACH_FOLD])
    models, risks = [], []

    def add(name: str, colour: str, rows: pd.DataFrame) -> None:
        y, own, groups = (rows[column].to_numpy() for column in ("label", "probability", "group"))
        restated = np.where(rows["balance"] == "none", own, at_prevalence(own, 0.5, prevalence))
        models.append(figures.Model(name, colour, y, own, groups))
        risks.append(figures.Model(name, colour, y, restated, groups))

    chosen = predictions[predictions["chosen"]]
    if not is_model(chosen, outcome.recommended[KEY]).all():
        add(EACH_FOLD, colours[EACH_FOLD], chosen)
    for _, row in leaders.iterrows():
        if len(rows := predictions[is_model(predictions, row[KEY])]):
            add(f"{row['features']} {row['classifier']}", colours[row["features"]], rows)
    balanced = results[results["balance"] == outcome.settings.balances[0]]
    plots = {
        "ROC": figures.roc(models),
        "Precision and recall": figures.precision_recall(models),
        "Calibration": figures.calibration(risks),
        "Decision curve": figures.decision_curve(risks),
        "Confusion matrices": figures.confusion(models),
        "F1 against inference time": figures.f1_against_time(balanced, colours),
    }
    if histories:
        plots["Training"] = figures.training(histories, colours)
    return plots


def _histories(settings: RunSettings, home: DatasetFolder) -> dict[str, History]:
    paths = {
        name: (home.path / one.network).with_name("history.json")
        for name, one in settings.extractors.items()
        if one.network
    }
    logs = {name: read_record(path, TrainingLog) for name, path in paths.items() if path.exists()}
    return {name: one.chosen.epochs for name, one in logs.items()}
