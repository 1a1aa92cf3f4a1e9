"""The base of the project's errors, and the one way in which a measurement fails."""


class GlaucomaError(Exception):
    """The base of every error that a user can mend. The command line prints only its message.

    Examples
    --------
    >>> import pipeline
    >>> try:
    ...     pipeline.screen("no-such-folder")
    ... except pipeline.GlaucomaError as error:
    ...     print(error)
    There is no file or folder no-such-folder.
    """


class MeasurementError(GlaucomaError):
    """The photograph does not allow this measurement. The message is the reason.

    Examples
    --------
    >>> import numpy
    >>> from cdr.method import segment
    >>> segment(numpy.zeros((200, 200, 3), numpy.uint8))
    Traceback (most recent call last):
    cdr.errors.MeasurementError: the picture is blank
    """
