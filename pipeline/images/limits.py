"""The sizes of photograph that are accepted, checked before any pixel is decoded."""

from pipeline.core.errors import UnreadableImageError

MAX_PIXELS = 150_000_000
MAX_BYTES = 1_000_000_000
MIN_SIDE = 32


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableImageError(
            f"{width} x {height} pixels is over the limit of {MAX_PIXELS // 10**6} megapixels"
        )
    if min(width, height) < MIN_SIDE:
        raise UnreadableImageError(f"{width} x {height} pixels is too small to show an eye")
