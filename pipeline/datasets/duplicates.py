"""Finding one photograph that occurs twice: brightened, resized, recompressed or mirrored.

Everything rests on one signature, the pattern of a photograph's vessels. Within a set, signatures
are compared directly. A model keeps only a perceptual hash of each training image's signature.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from cdr.field import field_window
from pipeline.datasets.groups import equal_links

SIDE = 40
INNER = 0.85  # the part of the field that a signature covers
# Correlations of signatures: as they are, and once one has been nudged onto the other.
WORTH_ALIGNING = 0.4
SIMILAR = 0.6
ROUNDS = 24
BUCKET = 128
BLOCK = 2048
HASH_BITS = 256
MAX_DIFFERING_BITS = 56  # unrelated photographs differ in about half


class Pair(NamedTuple):
    """Two rows that hold one photograph."""

    first: int
    second: int
    similarity: float


def signature(image: np.ndarray) -> np.ndarray:
    """Return the pattern of the vessels, freed of border, size, exposure and lighting."""
    size = 3 * SIDE
    detail = vessel_detail(field_window(image).grown(INNER).crop(image, size, extend=True))
    inner = cv2.circle(np.zeros_like(detail), (size // 2, size // 2), size // 2, 1, -1)
    small = cv2.resize(detail * inner, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return np.clip(small * 60, -127, 127).astype(np.int8).ravel()


def vessel_detail(view: np.ndarray) -> np.ndarray:
    """Return the fine detail of a view's green channel, at an even contrast."""
    green = view[..., 1].astype(np.float32)
    detail = cv2.GaussianBlur(green, (0, 0), 1.5) - cv2.GaussianBlur(green, (0, 0), 3)
    detail -= cv2.GaussianBlur(detail, (0, 0), 4)  # the curve of the lighting
    # Without this, the disc and the field's edge, which all eyes share, would drown the vessels.
    return detail / (np.sqrt(cv2.GaussianBlur(detail**2, (0, 0), 4)) + 0.05)


def duplicates_among(checksums: Sequence[str], signatures: np.ndarray) -> list[Pair]:
    """Pair each identical file with the first of its kind, and near-duplicates among the rest."""
    identical = equal_links(checksums)
    distinct = np.setdiff1d(np.arange(len(checksums)), [later for _, later in identical])
    near = near_duplicates(signatures[distinct])
    return [
        *(Pair(first, later, 1.0) for first, later in identical),
        *(Pair(int(distinct[a]), int(distinct[b]), similarity) for a, b, similarity in near),
    ]


def perceptual_hash(signature: np.ndarray) -> str:
    """Return a few bits that near-duplicates share, and from which no picture can be recovered."""
    pattern = signature.reshape(SIDE, SIDE).astype(np.float32)
    return np.packbits((pattern + pattern[:, ::-1]).ravel() @ hash_planes() > 0).tobytes().hex()


def is_among(hashes: Sequence[str], known: Sequence[str]) -> np.ndarray:
    """Tell for each hash whether it is of a photograph in `known`."""
    words = _words(known)
    distances = (np.bitwise_count(words ^ one).sum(axis=1) for one in _words(hashes))
    return np.array([(distance <= MAX_DIFFERING_BITS).any() for distance in distances], bool)


def near_duplicates(signatures: np.ndarray) -> list[Pair]:
    """Return the pairs of rows that are one photograph.

    Random hyperplanes sort the rows into buckets of about `BUCKET`, and only a bucket's rows are
    compared. Over `ROUNDS` rounds, rows that correlate at 0.8 meet with odds above 90% even among
    100,000 images; closer pairs, and pairs in smaller sets, almost surely.
    """
    count = len(signatures)
    mirrored = signatures.reshape(count, SIDE, SIDE)[:, :, ::-1].reshape(count, SIDE * SIDE)
    rows = np.concatenate([signatures, mirrored])
    bits = int(np.clip(np.log2(max(1, len(rows)) / BUCKET), 0, 10))
    rounds = ROUNDS if bits else 1
    planes = np.random.default_rng(0).standard_normal((SIDE * SIDE, rounds * bits), np.float32)
    sides = np.concatenate([_unit(rows[i : i + BLOCK]) @ planes > 0 for i in _starts(rows)])
    codes = sides.reshape(len(rows), rounds, bits) @ (1 << np.arange(bits))

    candidates: set[tuple[int, int]] = set()
    for code in codes.T:
        order = np.argsort(code, kind="stable")
        for bucket in np.split(order, np.flatnonzero(np.diff(code[order])) + 1):
            vectors, originals = _unit(rows[bucket]), bucket[bucket < count]
            for start in _starts(originals):
                similarity = vectors[: len(originals)][start : start + BLOCK] @ vectors.T
                near, far = np.nonzero(similarity >= WORTH_ALIGNING)
                ends = bucket[start + near], bucket[far]
                low, high = np.sort([ends[0], ends[1] % count], axis=0)
                high += count * (ends[1] >= count)
                candidates.update(zip(low.tolist(), high.tolist(), strict=True))

    found: dict[tuple[int, int], float] = {}
    for first, second in sorted(candidates):
        if first != second % count and (score := _aligned(rows[first], rows[second])) >= SIMILAR:
            found.setdefault((first, second % count), round(score, 3))
    return [Pair(*pair, score) for pair, score in sorted(found.items())]


def _aligned(first: np.ndarray, second: np.ndarray) -> float:
    """Brightening moves the field's apparent edge, and with it the whole signature."""
    one, other = (row.reshape(SIDE, SIDE).astype(np.float32) for row in (first, second))
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 1e-3)
    start, everywhere = np.eye(2, 3, dtype=np.float32), np.ones((SIDE, SIDE), np.uint8)
    try:
        return cv2.findTransformECC(one, other, start, cv2.MOTION_AFFINE, stop, everywhere, 1)[0]
    except cv2.error:  # they drifted apart
        return 0.0


def _starts(rows: np.ndarray) -> range:
    return range(0, max(1, len(rows)), BLOCK)


def _unit(rows: np.ndarray) -> np.ndarray:
    vectors = rows.astype(np.float32)
    return vectors / np.maximum(1, np.linalg.norm(vectors, axis=1, keepdims=True))


def _words(hashes: Sequence[str]) -> np.ndarray:
    return np.frombuffer(bytes.fromhex("".join(hashes)), np.uint64).reshape(-1, HASH_BITS // 64)


@cache
def hash_planes() -> np.ndarray:
    """Return the random planes whose sides are a hash's bits."""
    # NumPy promises never to change this older generator's numbers, and hashes are stored.
    return np.random.RandomState(0).standard_normal((SIDE * SIDE, HASH_BITS)).astype(np.float32)
