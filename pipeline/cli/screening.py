"""Commands for screening and reviewing photographs."""

from pathlib import Path
from typing import Any

import click

import pipeline
from pipeline.cli import options
from pipeline.cli.console import echo_table
from pipeline.cli.options import take

SOME_FILES_FAILED = 3
RATES = ["auc", "sensitivity", "specificity"]

commands = click.Group()
labelled_set = options.together(
    options.dataset(required=True), options.model, options.places, options.labelling
)


@commands.command()
@click.argument("images", nargs=-1, required=True, type=click.Path(readable=False, path_type=Path))
@click.option("--out", type=options.FOLDER, required=True, help="Where the results go.")
@click.option("--masks", is_flag=True, help="Also write each gradable image's mask.")
@click.option("--strict", is_flag=True, help="Exit with 3 if any file could not be read.")
@options.together(options.operating_point, options.scheduler, options.places)
def screen(data_root: Path, artifacts: Path, strict: bool, **given: Any) -> None:
    """Give each photograph a probability, measurements and an action."""
    from pipeline.screening.operating_point import Expectation
    from pipeline.screening.results import summary

    results = pipeline.screen(**given)
    click.echo("\n".join(summary(results, Expectation(**results.attrs))))
    click.echo(f"Results: {given['out'] / 'results.csv'}\nGallery: {given['out'] / 'gallery.html'}")
    if strict and (results["status"] == "error").any():
        raise SystemExit(SOME_FILES_FAILED)


@commands.command()
@click.argument("results", nargs=-1, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--port", type=click.IntRange(0, 65535), default=8000)
@options.together(options.operating_point, options.places)
def serve(
    results: tuple[Path, ...], port: int, artifacts: Path, data_root: Path, **given: Any
) -> None:
    """Open the review page. RESULTS are earlier outputs of `screen`."""
    from pipeline.review.server import serve_page
    from pipeline.screening.screener import Screener

    serve_page(Screener.of(**given), artifacts / "reviews", results, port)


@commands.command()
@options.together(labelled_set, options.calibration)
def evaluate(**given: Any) -> None:
    """Score a model on a labelled set that it has not seen."""
    from pipeline.comparison.scoring import with_ranges

    labelling = pipeline.Labelling(**take(given, *options.LABELLING))
    scores = pipeline.evaluate(labelling=labelling, **given)
    echo_table(with_ranges(scores, ["n_test", "n_ungradable"], RATES))
    click.echo(f"Every metric and prediction: {scores.attrs['folder']}")


@commands.command()
@labelled_set
@click.option("--out", type=options.FILE, required=True, help="The JSON file to write.")
def calibrate(**given: Any) -> None:
    """Fit the probability and threshold to a site's labelled photographs."""
    from pipeline.screening.operating_point import OperatingPoint

    labelling = pipeline.Labelling(**take(given, *options.LABELLING))
    calibration = pipeline.calibrate(labelling=labelling, **given)
    click.echo(OperatingPoint.of(calibration).expectation().in_words())
    click.echo(f"Use it with: screen --calibration {given['out']}")


@commands.command()
@options.places
def retrain(**given: Any) -> None:
    """Train and validate the screening model from the public sets."""
    from pipeline.comparison.scoring import with_ranges

    echo_table(with_ranges(pipeline.retrain(**given), ["model", "set"], RATES))
    click.echo(f"Use it with: screen --model {given['artifacts'] / 'screening' / 'all'}")
