"""How long `retrain` trains, which sets it leaves out together, and what its bundles state."""

from dataclasses import dataclass
from pathlib import Path

from features.disc.bundle import Manifest
from features.disc.quality import Thresholds
from features.disc.views import WIDE_SIZE

# Each fold keeps one set with cups, and one whose diagnoses rest on a full examination.
FOLDS = (("drishti", "hygd", "ords"), ("refuge", "edc", "drions"), ("acrima", "harvard"))
SMALL_SEGMENTER = 128  # the folds' size, at which a network learns sooner from nothing
SETTINGS = Manifest(
    locator_size=128,
    segmenter_size=160,
    appearance_size=WIDE_SIZE,
    thresholds=Thresholds(
        min_location_confidence=0.5,
        min_outline_confidence=0.86,
        min_disc_pixels=20,
        min_brightness=30,
        max_cut_off=0.3,
        max_out_of_distribution=1.6,
        min_contrast=0.12,  # behind a dense cataract, where the learned severity is too mild
        max_severity=0.45,
        max_disagreement=0.22,
    ),
    vcdr_noise=0.11,  # `benchmarks.change` measures it
    checksums={},
    thorough=False,
)


@dataclass(frozen=True, kw_only=True)
class Steps:
    """How many batches each network trains on, and how many views are drawn beforehand."""

    locator: int = 200
    segmenter: int = 240
    small_segmenter: int = 600
    appearance: int = 450
    views: int = 16000
    spoiled_views: int = 7000


def fold_folder(home: Path, left_out: str) -> Path:
    """Return where `retrain` puts the bundle that it trained without a set."""
    return home / "-".join(["without", *next(fold for fold in FOLDS if left_out in fold)])
