"""Grading by the fine-tuned appearance network and the learned gradability, as `v2` does."""

from dataclasses import dataclass

import numpy as np

from cdr.geometry import measure
from features.disc import gradability, quality
from features.disc.grading import NO_FUNDUS, Grade, faintness
from features.disc.patches import as_map, rollout
from features.disc.quality import Thresholds
from features.disc.risk import Risk, relative_size, shape_of
from features.disc.segmentation import Location, Segmentation
from features.disc.views import (
    CLOSE_UP_DISC,
    close_up_of,
    from_wide_view,
    unlit,
    wide_input,
    wide_view,
)
from features.inference.runtime import Network, Outputs

HEAT_SIZE = 24
COLD, HOT = -0.2, 0.5  # the appearance's votes at which the heat is gone, and at its fullest
DISAGREEMENT = (
    "two networks disagree on the size of the cup, as they do with atrophy or a pale disc; "
    "another photograph is unlikely to help, so a grader must look"
)


@dataclass(frozen=True)
class FineTunedGrader:
    """The outline's geometry and the appearance network vote. The heat is that network's."""

    risk: Risk
    thresholds: Thresholds
    network: Network

    def __call__(self, image: np.ndarray, location: Location, found: Segmentation) -> Grade:
        """Grade the disc that was `found` in `image`."""
        disc, limits, tensors = found.disc, self.thresholds, self.risk.tensors
        close_up, measured = close_up_of(image, disc), measure(found.mask)
        seen, turned = look(self.network, close_up)
        signs = quality.signs(close_up, CLOSE_UP_DISC)
        described = gradability.description(seen["tokens"], signs)
        severity, advice = gradability.worst_fault(tensors, described)
        distance = self.risk.out_of_distribution_score(gradability.embedding(seen["tokens"]))
        problems = [
            (min(disc.width, disc.height) < limits.min_disc_pixels, quality.TOO_SMALL),
            (quality.is_cut_off(image, disc, limits.max_cut_off), quality.CUT_OFF),
            (severity > limits.max_severity, advice),
            (signs.contrast < limits.min_contrast, gradability.FAULTS["hazy"]),
            (distance > limits.max_out_of_distribution, NO_FUNDUS),
            (abs(seen["ratio"][0] - measured.vcdr) > limits.max_disagreement, DISAGREEMENT),
        ]
        geometry = np.r_[shape_of(measured), relative_size(disc.width / location.field.width)]
        votes = self.risk.votes(geometry=geometry, appearance=seen["logits"])
        heat = _heat(seen["attention"], votes["appearance"])[:, :: -1 if turned else 1]
        vcdr_doubt, rim_doubt = faintness(found)
        return Grade(
            problem=next((reason for is_so, reason in problems if is_so), ""),
            measurements=measured,
            votes=votes,
            features=seen["features"],
            heat=from_wide_view(heat, disc, found.window, HEAT_SIZE),
            quality=max(0, 1 - severity / limits.max_severity),
            vcdr_uncertainty=vcdr_doubt,
            rim_uncertainty=rim_doubt,
        )


def look(
    network: Network, close_up: np.ndarray, matrix: np.ndarray | None = None
) -> tuple[Outputs, bool]:
    """Return a network's outputs for the wide view of a close-up, and whether that was mirrored."""
    view = wide_view(close_up, matrix)
    pixels, turned = wide_input(view, unlit(view))
    return network(pixels), turned


def _heat(attention: np.ndarray, vote: float) -> np.ndarray:
    """Where the network looks more than elsewhere, as hot as its vote is for glaucoma."""
    shares = rollout(attention)
    excess = np.maximum(0, shares - np.median(shares))
    return as_map(excess / (excess.max() + 1e-9) * np.interp(vote, [COLD, HOT], [0, 1]))
