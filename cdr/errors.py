"""The one way in which a measurement fails."""


class MeasurementError(Exception):
    """The photograph does not allow this measurement. The message is the reason."""
