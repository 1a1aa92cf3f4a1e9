"""Commands for comparing extractors and classifiers on labelled sets."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import pipeline
from pipeline.cli import options
from pipeline.cli.console import echo_table
from pipeline.cli.options import take

if TYPE_CHECKING:
    import pandas as pd

commands = click.Group()
extraction = options.together(
    options.dataset(default="demo"), options.features, options.places, options.labelling,
    options.protocol, options.recipe, options.scheduler,
)  # fmt: skip


@commands.command()
@extraction
def extract(**given: Any) -> None:
    """Split a data set and cache its feature matrices."""
    _extract(given)


@commands.command()
@options.together(options.extracted, options.features, options.places, options.comparison)
@click.option("--seed", type=options.SEED, help="[default: the split's]")
def classify(data_root: Path, **given: Any) -> None:
    """Fit, compare and save the classifiers, from the caches."""
    _show(pipeline.classify(**given))


@commands.command()
@options.together(extraction, options.comparison)
def run(**given: Any) -> None:
    """Extract, classify, audit and report. By default, on a synthetic demo."""
    comparison, named = take(given, *options.COMPARISON), given["features"]
    where = {"dataset": _extract(given), "artifacts": given["artifacts"]}
    _show(pipeline.classify(features=named, **where, **comparison))
    click.echo(f"Report: {pipeline.report(**where)}")


@commands.command()
@options.together(
    options.dataset(required=True), options.places, options.labelling, options.protocol
)
def audit(**given: Any) -> None:
    """Find copies, conflicting labels, leaks and shortcuts."""
    labelling, protocol = take(given, *options.LABELLING), take(given, *options.PROTOCOL)
    found = pipeline.audit(
        labelling=pipeline.Labelling(**labelling),
        protocol=pipeline.Protocol(**protocol) if protocol else None,
        **given,
    )
    click.echo("\n".join([*found.findings(), f"Tables and pictures: {found.folder}"]))


@commands.command()
@options.together(options.extracted, options.places)
def report(data_root: Path, **given: Any) -> None:
    """Write report.html and the figures for the latest results."""
    click.echo(f"Report: {pipeline.report(**given)}")


@commands.command()
@options.together(options.extracted, options.features, options.places)
@click.option("--count", type=options.COUNT, default=6, help="How many test eyes to draw.")
def explain(data_root: Path, **given: Any) -> None:
    """Draw Grad-CAM for each convolutional network, side by side."""
    from pipeline.analysis.explain import CAVEAT, heat_summary

    shares = pipeline.explain(**given)
    click.echo("\n".join([*heat_summary(shares), CAVEAT, f"Pictures: {shares.attrs['folder']}"]))


@commands.command()
@options.together(options.extracted, options.features, options.places, options.balance)
@click.option("--folds", type=click.IntRange(min=2), default=5)
@click.option("--repeats", type=options.COUNT, default=3)
@click.option("--seed", type=options.SEED, default=0)
def cross_validate(data_root: Path, balance: Any, **given: Any) -> None:
    """Cross-validate the classifiers on frozen features, by patient."""
    from pipeline.comparison.scoring import with_ranges

    results = pipeline.cross_validate(balance=balance or "smote-tomek", **given)
    echo_table(with_ranges(results, ["features", "classifier"], ["accuracy", "auc"]))
    for name in results.loc[results["n_seen"] > 0, "features"].unique():
        click.echo(f"{name} is not independent: these images helped to train its disc networks.")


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
@options.places
def refit(model: Path, **_: Any) -> None:
    """Fit a saved model again under the installed libraries."""
    click.echo(f"Refitted {pipeline.refit(model)}")


@commands.command()
@click.argument("image", type=options.FILE)
@click.option("--out", type=options.FILE, required=True, help="The picture to write.")
@options.places
def steps(image: Path, out: Path, **_: Any) -> None:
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
        click.echo(f"{name:18}" + " ".join(f"{k}={v}" for k, v in settings if v is not None))


def _extract(given: dict[str, Any]) -> str:
    from features.registry import DEFAULT_EXTRACTORS

    labelling = pipeline.Labelling(**take(given, *options.LABELLING))
    protocol = pipeline.Protocol(**take(given, *options.PROTOCOL))
    settings, names = take(given, *options.RECIPE), given.pop("features") or DEFAULT_EXTRACTORS
    recipes = [pipeline.Recipe(name=name, seed=protocol.seed, **settings) for name in names]
    return str(pipeline.extract(features=recipes, labelling=labelling, protocol=protocol, **given))


def _show(results: "pd.DataFrame") -> None:
    from pipeline.comparison.summary import LEGEND, comparison_table, verdict

    echo_table(comparison_table(results))
    click.echo("\n".join([LEGEND, "", *verdict(results, results.attrs["dataset"])]))
    click.echo(f"Results and models: {results.attrs['folder']}")
