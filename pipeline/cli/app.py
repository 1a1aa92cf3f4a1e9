"""The `glaucoma` command, and how it ends."""

import sys
from typing import Any

import click

from pipeline.cli import clinic, research

INTERRUPTED = 130


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("\nStopped. Run the same command again to resume.", err=True)
            sys.exit(INTERRUPTED)
        except Exception as error:
            from cdr.errors import MeasurementError
            from pipeline.errors import ExtractorError, InputError

            if isinstance(error, InputError | ExtractorError | MeasurementError | OSError):
                raise click.ClickException(str(error)) from error
            raise


@click.group(
    cls=_Commands,
    commands=research.commands.commands | clinic.commands.commands,  # type: ignore[operator]
    context_settings={
        "show_default": True,
        "help_option_names": ["-h", "--help"],
        "max_content_width": 100,
    },
)
@click.version_option(package_name="glaucoma-pipeline")
def app() -> None:
    """Detect glaucoma in fundus photographs. Research software, not a medical device."""


def main() -> None:
    # A file's name may hold any script, and a console may not.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    app()
