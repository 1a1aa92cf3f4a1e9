"""Faults that users can mend. The command line prints their message and no traceback."""

from collections.abc import Iterable

from cdr.errors import GlaucomaError as GlaucomaError
from features.errors import ExtractorError as ExtractorError


class InputError(GlaucomaError):
    """The files or options given do not allow the job.

    Examples
    --------
    >>> import pipeline
    >>> pipeline.screen("photos", prevalence=5)
    Traceback (most recent call last):
    pipeline.core.errors.InputError: The prevalence is a share between 0 and 1, such as 0.2; not 5.
    """


class UnreadableImageError(InputError):
    """One file holds no usable photograph. It costs its own row and nothing else."""


class MissingDataError(InputError):
    """A public data set is not at hand, and could not be downloaded."""


class MissingNetworkError(InputError):
    """A network that a user trained is not where its features or its model say."""


class StaleError(InputError):
    """A stored result is damaged, or is not what its inputs would give now."""


def listed(items: Iterable[object], most: int = 5) -> str:
    """Quote the first few items, for a message."""
    names = [repr(str(item)) for item in items]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
