"""The rim's width round the clock, against its range in normal eyes."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from cdr.geometry import RAYS, rim_widths
from pipeline.core.records import read_record
from pipeline.screening.corrections import close_up_mask
from pipeline.screening.pictures import Outlines

NORMAL_RIM = Path(__file__).parent / "static" / "normal-rim.json"
RAYS_AN_HOUR = RAYS // 12


@dataclass(frozen=True)
class NormalRim:
    """Percentiles of the rim's width on each ray, as `from_temporal` orders them.

    `benchmarks/normal_rim.py` measures them on outlines that `bundle` drew.

    Attributes
    ----------
    eyes : dict
        How many normal eyes each public set gave, one for each patient.
    thin_somewhere : int
        How many of those very eyes have a clock hour below the range.
    """

    bundle: str
    eyes: dict[str, int]
    low: list[float]
    high: list[float]
    thin_somewhere: int
    format: int = 1


@dataclass(frozen=True)
class RimProfile:
    """One eye's rim and the normal range, from the temporal side over the top and back."""

    widths: list[float]
    low: list[float]
    high: list[float]
    thin_hours: list[int]
    normal: NormalRim

    @classmethod
    def of(cls, outlines: Outlines, eye: str, normal: NormalRim | None = None) -> "RimProfile":
        """Measure `outlines`. An eye of unknown side is held against the range of either side."""
        normal = normal or _normal_rim()
        widths = from_temporal(rim_widths(close_up_mask(outlines)), eye)
        low, high = np.array(normal.low), np.array(normal.high)
        if not eye:
            mirrored = np.roll(np.arange(RAYS)[::-1], RAYS // 2)
            low, high = np.minimum(low, low[mirrored]), np.maximum(high, high[mirrored])
        # Rays start at three o'clock, and an hour is centred on its numeral.
        hours = from_temporal((np.arange(RAYS) // (RAYS_AN_HOUR // 2) + 1) // 2 + 2, eye) % 12 + 1
        thin = [hour for hour in range(1, 13) if (widths - low)[hours == hour].mean() < 0]
        return cls(widths.round(3).tolist(), low.tolist(), high.tolist(), thin, normal)


def from_temporal(rays: np.ndarray, eye: str) -> np.ndarray:
    """Reorder clockwise rays as temporal, superior, nasal, inferior. Unknown counts as right."""
    return rays[::-1] if eye == "left" else np.roll(rays, -RAYS // 2)


@cache
def _normal_rim() -> NormalRim:
    return read_record(NORMAL_RIM, NormalRim)
