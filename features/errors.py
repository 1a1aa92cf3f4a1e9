"""Faults of an extractor that its user can mend."""

from cdr.errors import GlaucomaError


class ExtractorError(GlaucomaError):
    """An extractor is unknown, was given settings that it cannot use, or lacks its weights.

    Examples
    --------
    >>> import pipeline
    >>> pipeline.extract("demo", "vgg")
    Traceback (most recent call last):
    features.errors.ExtractorError: No extractor is called 'vgg'. Use cdr, cdr-learned, ...
    """
