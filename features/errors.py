"""Faults of an extractor that its user can mend."""


class ExtractorError(Exception):
    """An extractor is unknown, was given settings it cannot use, or lacks its weights."""
