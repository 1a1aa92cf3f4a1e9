"""Progress bars. They go to standard error, so that results can be piped."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def track(items: Iterable[T], title: str, total: int | None = None) -> Iterable[T]:
    """Pass `items` on, with a bar if that takes more than a second."""
    interval = 0.2 if sys.stderr.isatty() else 30  # a log file needs few updates
    return tqdm(items, title, total, leave=False, delay=1, mininterval=interval, maxinterval=60)
