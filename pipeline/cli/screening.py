"""Commands for screening photographs, and for checking the screening model."""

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
model = click.option(
    "--model", metavar="NAME|PATH",
    help="A bundle such as v1, a folder from `retrain`, or a saved .joblib. [default: built in]",
)  # fmt: skip
threshold = options.together(
    click.option("--calibration", metavar="FILE", help="A file from `calibrate`, or `default`."),
    click.option("--specificity", type=float, help="Set the threshold for this, such as 0.95."),
    click.option("--sensitivity", type=float, help="Or set it for this, such as 0.9."),
)
operating_point = options.together(
    model,
    threshold,
    click.option("--prevalence", type=float, help="The local share with glaucoma, such as 0.03."),
    options.precision,
)
table = options.together(
    click.option("--table", type=options.FILE, help="A sheet of files, patients, eyes and dates."),
    options.patients,
    click.option("--eye-column", metavar="HEADER", help="The sheet's eyes, or `none`."),
    click.option("--date-column", metavar="HEADER", help="The sheet's dates, or `none`."),
    click.option(
        "--date-order", type=options.choice("day-first", "month-first"),
        help="How to read 01/02/2024.",
    ),
)  # fmt: skip
labelled = options.together(
    options.dataset(),
    click.option("--screening", type=options.FOLDER, help="Or a folder that `screen` wrote."),
    options.labelling,
    model,
    options.places,
)


@commands.command()
@click.argument("images", nargs=-1, required=True, type=click.Path(readable=False, path_type=Path))
@click.option("--out", type=options.FOLDER, required=True, help="Where the results go.")
@click.option("--add", is_flag=True, help="Keep what --out holds, and add these photographs.")
@click.option("--masks", is_flag=True, help="Also write each gradable image's mask.")
@click.option("--strict", is_flag=True, help="Exit with 3 if any file could not be read.")
@options.together(table, operating_point, options.scheduler)
def screen(strict: bool, **given: Any) -> None:
    """Give each photograph, visit and patient an action."""
    results, out = pipeline.screen(**given), given["out"]
    click.echo("\n".join(results.attrs["summary"]))
    click.echo(f"Results: {out / 'results.csv'}, and by person in patients.csv and visits.csv")
    click.echo(f"For the clinic: {out / 'referrals.xlsx'} and retakes.xlsx")
    click.echo(f"Gallery: {out / 'gallery.html'}")
    if strict and (results["status"] == "error").any():
        raise SystemExit(SOME_FILES_FAILED)


@commands.command()
@options.together(labelled, threshold)
def evaluate(**given: Any) -> None:
    """Score a model, or a saved screening, against labels."""
    from pipeline.comparison.scoring import with_ranges

    labelling = pipeline.Labelling(**take(given, *options.LABELLING))
    scores = pipeline.evaluate(labelling=labelling, **given)
    echo_table(with_ranges(scores, ["level", "n_test", "n_glaucoma", "n_ungradable"], RATES))
    click.echo(f"An eye is referred above {scores.attrs['threshold']:.1%}. A retake is a miss.")
    if alone := scores.attrs["without_patient"]:
        click.echo(
            f"{alone} image(s) have no known patient, so it was not checked whether they share "
            "one. If they do, these intervals are too narrow."
        )
    click.echo(f"Every metric and prediction: {scores.attrs['folder']}")


@commands.command()
@labelled
@click.option("--out", type=options.FILE, required=True, help="The JSON file to write.")
def calibrate(**given: Any) -> None:
    """Fit the probability and threshold to a site's labelled photographs."""
    from pipeline.screening.operating_point import OperatingPoint

    labelling = pipeline.Labelling(**take(given, *options.LABELLING))
    calibration = pipeline.calibrate(labelling=labelling, **given)
    click.echo(calibration.advice)
    click.echo(OperatingPoint.of(calibration).expectation().in_words())
    click.echo(f"Use it with: screen --calibration {given['out']}")


@commands.command()
@options.places
def retrain(**given: Any) -> None:
    """Train and validate the screening model from the public sets."""
    from pipeline.comparison.scoring import with_ranges

    echo_table(with_ranges(pipeline.retrain(**given), ["model", "set"], RATES))
    click.echo(f"Use it with: screen --model {given['artifacts'] / 'screening' / 'all'}")
