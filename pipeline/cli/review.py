"""The command for the review page."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from pipeline.cli import options
from pipeline.cli.screening import operating_point


@click.command()
@click.argument("results", nargs=-1, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--port", type=click.IntRange(0, 65535), default=8000)
@options.together(operating_point, options.patients, options.artifacts)
def serve(results: tuple[Path, ...], port: int, artifacts: Path, **given: Any) -> None:
    """Open the review page. RESULTS are earlier outputs of `screen`."""
    from pipeline.patients.model import PatientOptions
    from pipeline.review.server import serve_page
    from pipeline.screening.settings import Settings

    names = [field.name for field in fields(PatientOptions) if field.name in given]
    patients = PatientOptions(**options.take(given, *names))
    serve_page(Settings(**given), patients, artifacts / "reviews", results, port)
