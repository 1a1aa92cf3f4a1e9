"""The built-in risk score: a vote of two logistic regressions, kept as plain arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cdr.geometry import Measurements
from features.networks.serialization import load_tensors, save_tensors

FORMAT = 1
Evidence = Mapping[str, np.ndarray]


def evidence(measured: Measurements, appearance: np.ndarray) -> Evidence:
    """Return what each voter sees: never the size, border or position that betray a source."""
    shape = [measured.vcdr, measured.area_ratio, measured.rim_narrowest]
    return {
        "geometry": np.array([*shape, measured.rim_superior + measured.rim_inferior]),
        "appearance": appearance.ravel(),
    }


def class_embedding(appearance: np.ndarray) -> np.ndarray:
    """Return the last layer's class token: what kind of picture this is."""
    return appearance[-1, 0]


@dataclass(frozen=True)
class Risk:
    """The voters' weights, and the span of the training discs' class embeddings."""

    tensors: dict[str, np.ndarray]

    @classmethod
    def read(cls, path: Path) -> "Risk":
        """Read the file that `save` wrote."""
        return cls(load_tensors(path, FORMAT))

    def save(self, path: Path) -> None:
        """Write the tensors to `path`."""
        tensors = {name: np.ascontiguousarray(t, np.float32) for name, t in self.tensors.items()}
        save_tensors(path, tensors, FORMAT)

    def votes(self, seen: Evidence) -> dict[str, float]:
        """Return each voter's share of the score, which is their sum."""
        return {
            voter: float(
                np.sum(values * self.tensors[f"{voter}.weights"]) + self.tensors[f"{voter}.bias"][0]
            )
            for voter, values in seen.items()
        }

    def out_of_distribution_score(self, appearance: np.ndarray) -> float:
        """Return the distance from the span of the training discs, where 1 is typical of them."""
        offset, axes = (
            class_embedding(appearance) - self.tensors["discs.mean"],
            self.tensors["discs.axes"],
        )
        outside = offset - (axes @ offset) @ axes
        return float(np.linalg.norm(outside) / self.tensors["discs.typical"][0])
