"""The sizes of photograph that are accepted, checked before any pixel is decoded."""

from pipeline.core.errors import UnreadableImageError

MAX_PIXELS = 150_000_000
MAX_BYTES = 1_000_000_000
MIN_SIDE = 32


def check_size(width: int, height: int) -> None:
    """Refuse a picture that is too large to decode or too small to show an eye."""
    if width * height > MAX_PIXELS:
        raise UnreadableImageError(
            f"{width} x {height} pixels is over the limit of {MAX_PIXELS // 10**6} megapixels"
        )
    if min(width, height) < MIN_SIDE:
        raise UnreadableImageError(f"{width} x {height} pixels is too small to show an eye")


def check_single(pictures: int) -> None:
    """Refuse a file of several pictures, since scoring the first could hide the diseased eye."""
    if pictures > 1:
        raise UnreadableImageError(
            "the file holds a series of frames or pages; save each photograph as a file of its own"
        )
