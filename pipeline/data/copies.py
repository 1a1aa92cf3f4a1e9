"""Finding one photograph that occurs twice: brightened, resized, recompressed or mirrored."""

from typing import NamedTuple

import cv2
import numpy as np

from cdr.field import field_window

SIDE = 40
# Correlations of signatures: as they are, and once one has been nudged onto the other.
WORTH_ALIGNING = 0.4
SIMILAR = 0.6
ROUNDS = 24
BUCKET = 128
BLOCK = 2048


class Pair(NamedTuple):
    first: int
    second: int
    similarity: float


def signature(image: np.ndarray) -> np.ndarray:
    """The pattern of the vessels, freed of border, size, exposure and lighting."""
    size = 3 * SIDE
    middle = field_window(image).grown(0.85).crop(image, size, extend=True)
    green = middle[..., 1].astype(np.float32)
    detail = cv2.GaussianBlur(green, (0, 0), 1.5) - cv2.GaussianBlur(green, (0, 0), 3)
    detail -= cv2.GaussianBlur(detail, (0, 0), 4)  # the curve of the lighting
    # Without this, the disc and the field's edge, which all eyes share, would drown the vessels.
    detail /= np.sqrt(cv2.GaussianBlur(detail**2, (0, 0), 4)) + 0.05
    inner = cv2.circle(np.zeros_like(detail), (size // 2, size // 2), size // 2, 1, -1)
    small = cv2.resize(detail * inner, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return np.clip(small * 60, -127, 127).astype(np.int8).ravel()


def near_copies(signatures: np.ndarray) -> list[Pair]:
    """The pairs of rows that are one photograph.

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
