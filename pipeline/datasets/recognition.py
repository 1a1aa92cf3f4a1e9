"""Recognising a photograph that trained a model, even if it was shrunk or trimmed since.

A model keeps one hash for each training image, of the vessels within the field of view. Trimming or
shrinking moves the field's apparent edges, so a photograph is tried with each edge in several
places.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from cdr.field import field_window
from pipeline.core.parallel import in_threads
from pipeline.core.progress import track
from pipeline.datasets.duplicates import INNER, SIDE, hash_planes, vessel_detail
from pipeline.images.reading import read_photo
from pipeline.storage.image_cache import Failure, ImageCache, Item, Job, Row

VERSION = "1"
MAP_SIDE = 78
MAP_EXTENT = 1.3 * INNER  # in widths of the field
# How far outside its apparent place each of two opposite edges may have been, in those widths.
MARGINS = (*product((-0.03, 0, 0.03, 0.06), repeat=2), (-0.06,) * 2, (0.09,) * 2, (0.125,) * 2)
SAME_PHOTOGRAPH = 0.67  # the correlation of two signatures, as a hash lets it be estimated


@dataclass(frozen=True)
class _VesselMap:
    """The row's data is all there is."""


def seen_before(
    paths: Sequence[Path], known_hashes: Sequence[str], image_cache: ImageCache
) -> np.ndarray:
    """Tell for each file whether it shows a photograph in `known_hashes`.

    Parameters
    ----------
    paths : sequence of Path
        The photographs in question. One that cannot be read was not seen.
    known_hashes : sequence of str
        Perceptual hashes, as a manifest's `sketch` column and every model store them.
    image_cache : ImageCache
        Keeps each file's vessels, so that it is read once.
    """
    if not len(known_hashes):
        return np.zeros(len(paths), bool)
    known = hash_signs(known_hashes)

    def is_known(row: Row[_VesselMap] | Failure) -> bool:
        if isinstance(row, Failure):
            return False
        vessels = np.frombuffer(row.data, np.int8).reshape(MAP_SIDE, MAP_SIDE)
        return bool(likeness(vessels, known).max() >= SAME_PHOTOGRAPH)

    job = Job("vessels", VERSION, _VesselMap, _read_vessels)
    rows = image_cache.rows(job, paths, image_cache.checksums(paths))
    with threadpool_limits(1):  # the products are too small to share among cores
        return np.fromiter(track(in_threads(is_known, rows), "recognising", len(paths)), bool)


def vessel_map(image: np.ndarray) -> np.ndarray:
    """Return the pattern of a signature, but finer and with room around it."""
    view = field_window(image).grown(MAP_EXTENT).crop(image, 2 * MAP_SIDE, extend=True)
    small = cv2.resize(vessel_detail(view), (MAP_SIDE, MAP_SIDE), interpolation=cv2.INTER_AREA)
    return np.clip(small * 40, -127, 127).astype(np.int8)


def hash_signs(hashes: Sequence[str]) -> np.ndarray:
    """Return the bits of each hash as a row of -1 and 1."""
    bits = np.unpackbits(np.frombuffer(bytes.fromhex("".join(hashes)), np.uint8))
    return bits.reshape(len(hashes), -1).astype(np.float32) * 2 - 1


def likeness(vessels: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Estimate the correlation with each known signature, under the margins that suit it best."""
    resample = _resampling()
    patterns = resample @ vessels.astype(np.float32) @ resample.T
    patterns = patterns.reshape(len(MARGINS), SIDE, len(MARGINS), SIDE).swapaxes(1, 2)
    projected = patterns.reshape(-1, SIDE * SIDE) @ _planes()
    projected /= np.maximum(1, np.abs(projected).sum(axis=1, keepdims=True))
    return (projected @ known.T).max(axis=0)


def _read_vessels(path: Item) -> Row[_VesselMap]:
    return Row(_VesselMap(), vessel_map(read_photo(path, min_side=200).pixels).tobytes())


@cache
def _resampling() -> np.ndarray:
    """Along one axis, the share of each of the map's cells in each of a signature's."""
    cells = (np.arange(MAP_SIDE + 1) / MAP_SIDE - 0.5) * MAP_EXTENT
    steps = (np.arange(SIDE + 1) / SIDE - 0.5) * INNER
    shares = []
    for before, after in MARGINS:
        edges = (after - before) / 2 + steps[:, None] * (1 + before + after)
        shares.append(np.minimum(edges[1:], cells[1:]) - np.maximum(edges[:-1], cells[:-1]))
    return (np.concatenate(shares).clip(0) * SIDE).astype(np.float32)


@cache
def _planes() -> np.ndarray:
    """The hash's planes, with a signature's round mask and its mirroring folded in."""
    planes = hash_planes().reshape(SIDE, SIDE, -1)
    is_inner = np.hypot(*(np.mgrid[:SIDE, :SIDE] - (SIDE - 1) / 2)) <= SIDE / 2
    return ((planes + planes[:, ::-1]) * is_inner[..., None]).reshape(SIDE * SIDE, -1)
