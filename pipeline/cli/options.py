"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]
FOLDER = click.Path(file_okay=False, path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)
SEED = click.IntRange(0, 2**31 - 1)
COUNT = click.IntRange(min=1)


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Join several options into one decorator."""

    def apply(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def choice(*values: str) -> click.Choice[str]:
    """Return a choice among words, in any letter case."""
    return click.Choice(values, case_sensitive=False)


def take(given: dict[str, Any], *names: str) -> dict[str, Any]:
    """Remove `names` from `given`, and return those that the user set."""
    taken = {name: given.pop(name) for name in names}
    return {name: value for name, value in taken.items() if value is not None}


def dataset(default: str | None = None, **settings: Any) -> Callable[[Command], Command]:
    """Return the option that names one labelled set."""

    def only_one(_: click.Context, __: click.Parameter, names: tuple[str, ...]) -> str | None:
        if len(names) > 1:
            raise click.BadParameter(f"This command takes one data set, not {len(names)}.")
        return names[0] if names else None

    settings.setdefault("help", "demo, a public set such as acrima, or a folder.")
    return click.option(
        "--dataset", metavar="NAME|FOLDER", multiple=True, callback=only_one,
        default=[default] if default else [], **settings,
    )  # fmt: skip


data_root = click.option(
    "--data-root", type=FOLDER, default="data", help="Where the named sets lie."
)
artifacts = click.option("--artifacts", type=FOLDER, default="artifacts", help="Where outputs go.")
places = together(data_root, artifacts)
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
precision = click.option(
    "--precision", type=choice("auto", "float32"), default="auto",
    help="auto uses bfloat16 where the processor has it.",
)  # fmt: skip
patients = together(
    click.option("--file-column", metavar="HEADER", help="The sheet's column of file names."),
    click.option("--patient-column", metavar="HEADER", help="The sheet's patients, or `none`."),
    click.option(
        "--name-pattern", metavar="REGEX",
        help="Read the named groups patient, eye, date and visit from each file's path.",
    ),
)  # fmt: skip

LABELLING = (
    "sheet", "treat", "file_column", "label_column", "skip_unclear", "patient_column",
    "name_pattern",
)  # fmt: skip
labelling = together(
    click.option("--labels", "sheet", type=FILE, help="A CSV, TSV or Excel sheet of labels."),
    patients,
    click.option("--label-column", metavar="HEADER", help="The sheet's column of labels."),
    click.option(
        "--treat", multiple=True, metavar="WORD=MEANING",
        help="Read a label or class folder as glaucoma, normal or ignore.",
    ),
    click.option("--skip-unclear", is_flag=True, help="Leave out the sheet's unclear rows."),
)  # fmt: skip
