"""The time to join a programme's table of 100,000 rows and to summarise it. No network runs.

python -m benchmarks.tables
"""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import numpy as np
import pandas as pd

from cdr.geometry import Measurements
from pipeline.images.inputs import Input
from pipeline.patients.model import PatientOptions
from pipeline.screening.folder import ScreeningFolder
from pipeline.screening.predictor import Prediction
from pipeline.screening.programme import join
from pipeline.screening.results import decided, results_table
from pipeline.screening.settings import Settings
from pipeline.screening.tables import Tables


@contextmanager
def _timed(stage: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    click.echo(f"| {stage} | {time.perf_counter() - started:.1f} |")


def _programme(rows: int, sheet: Path) -> tuple[list[Input], list[Prediction]]:
    """Two eyes at two visits for each patient. One photograph in twenty is ungradable."""
    rng, numbers = np.random.default_rng(0), np.arange(rows)
    names = [f"{number // 500}/IMG_{number:06}.jpg" for number in numbers]
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(
        numbers // 200 + numbers // 2 % 2 * 400, "D"
    )
    columns = {"Image": [name.partition("/")[2] for name in names], "Pt ID": numbers // 4 + 1}
    table = pd.DataFrame(columns).assign(
        Eye=np.where(numbers % 2, "OS", "OD"),
        Date=days.strftime("%d/%m/%Y"),
        Phone=numbers // 4 + 5_550_000,
    )
    table.to_csv(sheet, index=False, sep=";")
    measured = Measurements(*[0.5] * 9)
    predictions = [
        Prediction(status="ok", score=score, quality=quality, measurements=measured)
        if quality > 0.05
        else Prediction(status="ungradable", reason="too dark to judge")
        for score, quality in zip(rng.normal(-1, 0.7, rows), rng.random(rows), strict=True)
    ]
    return [Input(Path("photos", name), f"photos/{name}", name) for name in names], predictions


@click.command(help=__doc__)
@click.option("--rows", type=click.IntRange(min=4), default=100_000)
def main(rows: int) -> None:
    """Print the seconds of each stage."""
    screener = Settings().screener()
    with tempfile.TemporaryDirectory() as scratch:
        folder, sheet = ScreeningFolder(Path(scratch)), Path(scratch, "table.csv")
        inputs, predictions = _programme(rows, sheet)
        with _timed("Read the table and join it to the photographs"):
            joined = join(inputs, sheet, PatientOptions())
        with _timed("Decide every image, visit and patient"):
            results = results_table(inputs, predictions, joined.acquisitions).join(joined.columns)
            tables = Tables.of(decided(results, screener.point), 0.1)
        with _timed("Write the record, the tables and the lists"):
            folder.save_record(tables.results, screener.point, screener.metadata())
            folder.save_tables(tables, joined.unmatched)


if __name__ == "__main__":
    main()
