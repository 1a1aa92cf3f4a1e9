"""What the commands print: results to standard output, and messages to standard error."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    import pandas as pd


class _AboveProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        tqdm.write(self.format(record), file=sys.stderr)


class QuietTensorFlow:
    """A finder for `sys.meta_path`. No setting stops the lines that TensorFlow's import prints."""

    @staticmethod
    def find_spec(name: str, *_: object) -> ModuleSpec | None:
        """Return how to import TensorFlow in silence, and leave all else to the usual finders."""
        spec: Any = PathFinder.find_spec(name) if name == "tensorflow" else None
        if spec:
            spec.loader.exec_module = _without_standard_error()(spec.loader.exec_module)
        return spec


@contextmanager
def _without_standard_error() -> Iterator[None]:
    with open(os.dup(2), "wb") as kept, open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(kept.fileno(), 2)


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
