"""Commands for comparing extractors and classifiers on labelled sets."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import pipeline
from pipeline.cli import options
from pipeline.cli import research_options as research
from pipeline.cli.console import echo_table
from pipeline.cli.options import take

if TYPE_CHECKING:
    import pandas as pd

commands = click.Group()
extraction = options.together(
    options.dataset(default="demo"), research.features, options.places, options.labelling,
    research.protocol, research.recipe, options.scheduler,
)  # fmt: skip


@commands.command()
@extraction
def extract(**given: Any) -> None:
    """Split a data set and cache its feature matrices."""
    _extract(given)


@commands.command()
@options.together(research.extracted, research.features, options.artifacts, research.comparison)
@click.option("--seed", type=options.SEED, help="[default: the split's]")
def classify(**given: Any) -> None:
    """Fit, compare and save the classifiers, from the caches."""
    _show(pipeline.classify(**given))


@commands.command()
@options.together(extraction, research.comparison, research.by, research.no_baselines)
def run(by: tuple[str, ...], no_baselines: bool, **given: Any) -> None:
    """Extract, classify, audit and report. By default, on a synthetic demo."""
    from pipeline.datasets.sources import DEMO
    from pipeline.extraction.extract import extract_baselines

    comparison, named = take(given, *research.COMPARISON), given["features"]
    where = {"dataset": _extract(given), "artifacts": given["artifacts"]}
    if not no_baselines and given["dataset"].lower() != DEMO:
        settings = {name: given[name] for name in ("artifacts", "scheduler")}
        extract_baselines(where["dataset"], **settings)
    _show(pipeline.classify(features=named, **where, **comparison))
    click.echo(f"Report: {pipeline.report(by=by, **where)}")


@commands.command()
@options.together(
    options.dataset(required=True), options.places, options.labelling, research.protocol
)
def audit(**given: Any) -> None:
    """Find copies, conflicting labels, leaks and shortcuts."""
    labelling, protocol = take(given, *options.LABELLING), take(given, *research.PROTOCOL)
    found = pipeline.audit(
        labelling=pipeline.Labelling(**labelling),
        protocol=pipeline.Protocol(**protocol) if protocol else None,
        **given,
    )
    click.echo("\n".join([*found.findings(), f"Tables and pictures: {found.folder}"]))


@commands.command()
@options.together(research.extracted, options.artifacts, research.by)
def report(**given: Any) -> None:
    """Write report.html and the figures for the latest results."""
    click.echo(f"Report: {pipeline.report(**given)}")


@commands.command()
@options.together(research.extracted, options.artifacts, research.by)
def subgroups(**given: Any) -> None:
    """Give the recommended model's results by camera, sex, age or another column."""
    from pipeline.analysis.subgroups import subgroup_summary

    found = pipeline.subgroups(**given)
    echo_table(subgroup_summary(found))
    click.echo(f"Every metric: {found.attrs['file']}")


@commands.command()
@click.option(
    "--dataset",
    "datasets",
    multiple=True,
    required=True,
    metavar="NAME|FOLDER",
    help="A set to train on; repeat for several.",
)
@click.option(
    "--test-on",
    multiple=True,
    metavar="NAME|FOLDER",
    help="A set to test on only. [default: each set is left out in turn]",
)
@options.together(research.features, options.places, research.frozen, research.balance)
@research.no_baselines
@click.option("--seed", type=options.SEED, default=0, help="For the folds and the classifiers.")
def study(features: tuple[str, ...], no_baselines: bool, **given: Any) -> None:  # fmt: skip
    """Train on some sets and test on others. By default, with dinov2."""
    from pipeline.analysis.study_report import auc_matrix
    from pipeline.extraction.recipes import shared

    names = features or ("dinov2",)
    recipes = shared(pipeline.Recipe(name="", **take(given, *research.FROZEN)), names)
    matrix = pipeline.study(features=names, recipes=recipes, baselines=not no_baselines, **given)
    echo_table(auc_matrix(matrix))
    click.echo("\n".join([*matrix.attrs["notes"], f"Report: {matrix.attrs['folder']}/report.html"]))


@commands.command()
@click.option(
    "--dataset", "datasets", multiple=True, required=True, metavar="NAME|FOLDER",
    help="A set to learn from; repeat for several.",
)  # fmt: skip
@click.option("--features", "name", default="attention-cnn", help="A neural extractor.")
@click.option("--out", type=options.FOLDER, required=True, help="A new folder, for --start.")
@click.option("--steps", type=options.COUNT, help="How many batches. [default: 6000]")
@click.option("--crop", type=options.choice("disc", "none"), default="disc", help="What it sees.")
@click.option("--standardise/--no-standardise", default=True, help="Standardise the colours.")
@click.option("--seed", type=options.SEED, default=0, help="For the training.")
@options.places
def pretrain(**given: Any) -> None:
    """Train a network on other sets, as a start for a small one."""
    recipe = pipeline.Recipe(**take(given, "name", "crop", "standardise", "seed"))
    folder = pipeline.pretrain(features=recipe, **take(given, "steps"), **given)
    click.echo(f"To go on from it: glaucoma run --features {recipe.name} --start {folder}")


@commands.command()
@options.together(research.extracted, research.features, options.artifacts)
@click.option("--count", type=options.COUNT, default=6, help="How many test eyes to draw.")
def explain(**given: Any) -> None:
    """Draw Grad-CAM for each convolutional network, side by side."""
    from pipeline.analysis.explain import CAVEAT, heat_summary

    shares = pipeline.explain(**given)
    click.echo("\n".join([*heat_summary(shares), CAVEAT, f"Pictures: {shares.attrs['folder']}"]))


@commands.command()
@options.together(research.extracted, research.features, options.artifacts, research.balance)
@click.option("--folds", type=click.IntRange(min=2), default=5, help="Each is held out in turn.")
@click.option("--repeats", type=options.COUNT, default=3, help="How often the folds are drawn.")
@click.option("--seed", type=options.SEED, default=0, help="For the folds and the classifiers.")
@research.train_folds
def cross_validate(balance: Any, **given: Any) -> None:
    """Score every classifier on all images, in folds by patient."""
    from pipeline.comparison.scoring import with_ranges

    results = pipeline.cross_validate(balance=balance or "smote-tomek", **given)
    echo_table(with_ranges(results, ["features", "classifier"], ["accuracy", "auc"]))
    for name in results.loc[results["n_seen"] > 0, "features"].unique():
        click.echo(f"{name} is not independent: these images helped to train its networks.")
    click.echo(f"Tables and predictions: {results.attrs['folder']}")


@commands.command()
@options.places
@click.option("--table", "tables", multiple=True, help="Only this table; repeat for several.")
def reproduce(**given: Any) -> None:
    """Rebuild the two papers' tables. A rerun resumes."""
    from pipeline.comparison.scoring import with_ranges

    headline = ("accuracy", "auc", "sensitivity", "disc_dice", "cup_dice", "vcdr_error")
    for name, table in pipeline.reproduce(**given).items():
        figures = [column.removesuffix("_low") for column in table if column.endswith("_low")]
        names = [c for c in table if c.removesuffix("_low").removesuffix("_high") not in figures]
        click.echo(f"\n{name}")
        echo_table(with_ranges(table, names, [one for one in figures if one in headline]))
    click.echo(f"\nTables: {given['artifacts'] / 'reproduce'}")


@commands.command()
@click.argument("model", type=options.FILE)
def refit(model: Path) -> None:
    """Fit a saved model again under the installed libraries."""
    click.echo(f"Refitted {pipeline.refit(model)}")


@commands.command()
@click.argument("image", type=options.FILE)
@click.option("--out", type=options.FILE, required=True, help="The picture to write.")
def steps(image: Path, out: Path) -> None:
    """Draw each step of the handcrafted method on one photograph."""
    from cdr.drawing import draw_steps
    from cdr.method import segment
    from pipeline.core.files import write_image

    if out.exists() or out.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise pipeline.InputError(f"--out must be a new .png or .jpg file, not {out}.")
    write_image(out, draw_steps(segment(pipeline.read_photo(image).pixels)))
    click.echo(f"Steps: {out}")


@commands.command()
def extractors() -> None:
    """List the extractors, with their default settings."""
    from features.registry import EXTRACTORS

    for name, extractor in EXTRACTORS.items():
        recipe = extractor.complete(pipeline.Recipe(name=name))
        settings = ((key, getattr(recipe, key)) for key in ("crop", "equalise", "epochs"))
        click.echo(f"{name:21}" + " ".join(f"{k}={v}" for k, v in settings if v is not None))


def _extract(given: dict[str, Any]) -> str:
    from features.registry import DEFAULT_EXTRACTORS
    from pipeline.extraction.recipes import shared

    labelling = pipeline.Labelling(**take(given, *options.LABELLING))
    protocol = pipeline.Protocol(**take(given, *research.PROTOCOL))
    settings, names = take(given, *research.RECIPE), given.pop("features") or DEFAULT_EXTRACTORS
    recipes = shared(pipeline.Recipe(name="", seed=protocol.seed, **settings), names)
    return str(pipeline.extract(features=recipes, labelling=labelling, protocol=protocol, **given))


def _show(results: "pd.DataFrame") -> None:
    from pipeline.comparison.outcome import Outcome
    from pipeline.comparison.summary import LEGEND, caveats, comparison_table, verdict
    from pipeline.storage.workspace import DatasetFolder

    outcome = Outcome.read(DatasetFolder(results.attrs["run"]))
    echo_table(comparison_table(outcome))
    click.echo("\n".join([*LEGEND, "", *verdict(outcome), *caveats(outcome)]))
    click.echo(f"Results and models: {results.attrs['folder']}")
