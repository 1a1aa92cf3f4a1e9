"""What a process shares: its cores, its cache folder, and whatever it has loaded."""

import os
import threading
from collections.abc import Callable, Hashable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import platformdirs

T = TypeVar("T")

_loaded: dict[Hashable, Any] = {}
_loading = threading.RLock()  # loading a model loads its networks


def load_once(key: Hashable, load: Callable[[], T]) -> T:
    """Return what `load` gave for `key`. It runs once a process, however many threads ask."""
    with _loading:
        if key not in _loaded:
            _loaded[key] = load()
        return _loaded[key]


@cache
def cores() -> int:
    """Return the number of cores that this process may use."""
    from joblib import cpu_count  # knows of containers' limits

    return cpu_count()


def cache_home() -> Path:
    """Return the folder for converted networks. Everything in it can be rebuilt."""
    return Path(os.environ.get("GLAUCOMA_CACHE") or platformdirs.user_cache_dir("glaucoma"))
