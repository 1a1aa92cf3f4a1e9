"""One screening through the command, through Python and through the page, at three sizes.

    python -m benchmarks.interfaces --data-root data

The command pays for its start each time. Python and the page have screened one photograph before.
"""

import tempfile
import time
from pathlib import Path

import click
import pandas as pd

import pipeline
from benchmarks import inputs
from benchmarks.page import served
from benchmarks.timing import PRODUCT, timed

SIZES = (1, 100, 1000)


def by_command(folder: Path, scratch: Path) -> float:
    """Return the seconds of the whole process."""
    return timed(PRODUCT, "screen", folder, "--out", scratch).seconds


def by_python(folder: Path, scratch: Path) -> float:
    """Return the seconds of a call that writes all that the command does."""
    pipeline.screen(inputs.another_eye(scratch), scratch / "before")
    started = time.perf_counter()
    pipeline.screen(folder, scratch / "timed")
    return time.perf_counter() - started


def by_page(folder: Path, scratch: Path) -> float:
    """Return the seconds from choosing the files until the first eye is drawn."""
    with served(scratch) as page:
        for files in [inputs.another_eye(scratch)], sorted(folder.rglob("*.*")):
            page.select_option("#batches", "")
            page.evaluate("times.length = 0")
            started = time.perf_counter()
            page.set_input_files("#files", files)
            page.wait_for_function("() => times.length", polling=20, timeout=600_000)
        return time.perf_counter() - started


@click.command(help=__doc__)
@click.option("--data-root", type=click.Path(exists=True, path_type=Path), default="data")
def main(data_root: Path) -> None:
    """Print the seconds for each size and interface."""
    rows = []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            source = inputs.sample("hygd", size, data_root, scratch / "source")
            folder = inputs.multiplied(source, size, scratch / "photos", side=896)
            ways = by_command, by_python, by_page
            rows.append({way.__name__: way(folder, scratch / way.__name__) for way in ways})
    click.echo(pd.DataFrame(rows, SIZES).round(2).to_string())


if __name__ == "__main__":
    main()
