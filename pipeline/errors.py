"""Faults that users can mend. The command line prints their message and no traceback."""

from collections.abc import Iterable

from features.errors import ExtractorError as ExtractorError


class InputError(Exception):
    """The files or options given do not allow the job."""


class UnreadableImageError(InputError):
    """One file holds no usable photograph. It costs its own row and nothing else."""


class MissingDataError(InputError):
    """A public data set is not at hand, and could not be downloaded."""


def listed(items: Iterable[object], most: int = 5) -> str:
    """The first few items, quoted, for a message."""
    names = [repr(str(item)) for item in items]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
