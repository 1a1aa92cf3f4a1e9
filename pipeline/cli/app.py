"""The `glaucoma` command, and how it ends."""

import gc
import os
import sys
from typing import Any

import click

from cdr.errors import GlaucomaError
from pipeline.cli import research, review, screening
from pipeline.cli.console import QuietTensorFlow, show_messages

INTERRUPTED = 130


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("\nStopped. Run the same command again to resume.", err=True)
            sys.exit(INTERRUPTED)
        except (GlaucomaError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except ModuleNotFoundError as error:
            raise click.ClickException(
                f"This needs {error.name}, which is not installed. To add all that the project "
                "uses, run in its folder: pip install ."
            ) from error


@click.group(
    cls=_Commands,
    commands=[
        *research.commands.commands.values(),
        *screening.commands.commands.values(),
        review.serve,
    ],
    context_settings={
        "show_default": True,
        "help_option_names": ["-h", "--help"],
        "max_content_width": 100,
    },
)
@click.version_option(package_name="glaucoma-pipeline")
def app() -> None:
    """Detect glaucoma in fundus photographs. Research software, not a medical device."""
    show_messages()


def main() -> None:
    """Run the command line."""
    os.environ["KERAS_BACKEND"] = "tensorflow"  # the networks are written for it alone
    sys.meta_path.insert(0, QuietTensorFlow)
    # A file's name may hold any script, and a console may not.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # The libraries make millions of objects that live to the end, and need no looking through.
    gc.set_threshold(100_000)
    try:
        app()
    finally:
        gc.freeze()
