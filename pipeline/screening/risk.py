"""The built-in risk score: a vote of two logistic regressions, kept as plain arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cdr.geometry import Measurements
from features.storage import load_tensors, save_tensors

FORMAT = 1
FILE_NAME = "risk.safetensors"
Evidence = Mapping[str, np.ndarray]


def evidence(measured: Measurements, appearance: np.ndarray) -> Evidence:
    """What each voter sees. Neither sees the size, border or position that give a source away."""
    shape = [measured.vcdr, measured.area_ratio, measured.rim_narrowest]
    return {
        "geometry": np.array([*shape, measured.rim_superior + measured.rim_inferior]),
        "appearance": appearance.ravel(),
    }


def gist(appearance: np.ndarray) -> np.ndarray:
    """The last layer's class token: what kind of picture this is."""
    return appearance[-1, 0]


@dataclass(frozen=True)
class Risk:
    tensors: dict[str, np.ndarray]

    @classmethod
    def read(cls, folder: Path) -> "Risk":
        return cls(load_tensors(folder / FILE_NAME, FORMAT))

    def save(self, folder: Path) -> None:
        tensors = {name: np.ascontiguousarray(t, np.float32) for name, t in self.tensors.items()}
        save_tensors(folder / FILE_NAME, tensors, FORMAT)

    def votes(self, seen: Evidence) -> dict[str, float]:
        """Each voter's share of the score, which is their sum."""
        return {
            voter: float(
                np.sum(values * self.tensors[f"{voter}.weights"]) + self.tensors[f"{voter}.bias"][0]
            )
            for voter, values in seen.items()
        }

    def strangeness(self, appearance: np.ndarray) -> float:
        """How far the picture lies from the span of the training discs; 1 is typical of them."""
        offset, axes = gist(appearance) - self.tensors["discs.mean"], self.tensors["discs.axes"]
        outside = offset - (axes @ offset) @ axes
        return float(np.linalg.norm(outside) / self.tensors["discs.typical"][0])
