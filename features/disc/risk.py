"""The built-in risk score: linear voters, kept as plain arrays."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cdr.geometry import Measurements
from features.networks.serialization import load_tensors, save_tensors

FORMAT = 1


def shape_of(measured: Measurements) -> np.ndarray:
    """Return what the geometry's voter sees: never a border or position that betrays a source."""
    poles = measured.rim_superior + measured.rim_inferior
    return np.array([measured.vcdr, measured.area_ratio, measured.rim_narrowest, poles])


def relative_size(share: np.ndarray | float) -> np.ndarray | float:
    """Return about the log of a disc's size over the usual, given its share of the field's width.

    A large disc has a large cup in health. Only an ordinary 45° field shows the size, so beyond
    that field's range the answer fades to 0.
    """
    return np.interp(share, [0.07, 0.11, 0.145, 0.19, 0.26], [0, -0.27, 0, 0.27, 0])


@dataclass(frozen=True)
class Risk:
    """The voters' weights, and the span of the training discs' embeddings."""

    tensors: dict[str, np.ndarray]

    @classmethod
    def read(cls, path: Path) -> "Risk":
        """Read the file that `save` wrote."""
        return cls(load_tensors(path, FORMAT))

    def save(self, path: Path) -> None:
        """Write the tensors to `path`."""
        tensors = {name: np.ascontiguousarray(t, np.float32) for name, t in self.tensors.items()}
        save_tensors(path, tensors, FORMAT)

    def votes(self, **seen: np.ndarray) -> dict[str, float]:
        """Return each voter's share of the score, which is their sum."""
        return {
            voter: float(
                np.sum(values * self.tensors[f"{voter}.weights"]) + self.tensors[f"{voter}.bias"][0]
            )
            for voter, values in seen.items()
        }

    def out_of_distribution_score(self, embedding: np.ndarray) -> float:
        """Return the distance from the span of the training discs, where 1 is typical of them."""
        offset, axes = embedding - self.tensors["discs.mean"], self.tensors["discs.axes"]
        outside = offset - (axes @ offset) @ axes
        return float(np.linalg.norm(outside) / self.tensors["discs.typical"][0])
