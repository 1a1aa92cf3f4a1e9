"""What the commands print: results to standard output, and messages to standard error."""

import logging
import sys
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    import pandas as pd


class _AboveProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        tqdm.write(self.format(record), file=sys.stderr)


_HANDLER = _AboveProgressBars()


def show_messages() -> None:
    """Print what the package logs, without tearing a progress bar."""
    logger = logging.getLogger("pipeline")
    logger.setLevel(logging.INFO)
    logger.addHandler(_HANDLER)
    logger.propagate = False  # TensorFlow's logging library adds a handler to the root


def echo_table(table: "pd.DataFrame") -> None:
    """Print a table, with three decimals."""
    click.echo(table.to_string(index=False, float_format="{:.3f}".format, na_rep=""))
