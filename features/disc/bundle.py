"""Screening models as bundles: named folders of weights and settings that never change.

A bundle is data. Adding one takes a folder under `features/trained`, and making it the default
takes the line `DEFAULT_BUNDLE`. Whatever users stored names its bundle, and goes on using it.
"""

import csv
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cdr.errors import MeasurementError
from features.disc.fine_tuned import FineTunedGrader
from features.disc.frozen import FrozenGrader
from features.disc.grading import Grader
from features.disc.quality import Thresholds
from features.disc.risk import Risk
from features.disc.segmentation import NO_DISC, DiscNetwork, Location, Segmentation, locate, segment
from features.errors import ExtractorError
from features.files import digest, file_digest, stamp
from features.inference.precision import Precision
from features.inference.runtime import load_network, load_packed
from features.records import read_record, write_record
from features.resources import load_once

if TYPE_CHECKING:
    import keras

DEFAULT_BUNDLE = "v2"
FIRST_BUNDLE = "v1"  # 0.2.0's files name no bundle, and mean this one
HOME = Path(__file__).parent.parent / "trained"

MANIFEST = "manifest.json"
LOCATOR, SEGMENTER, RISK = "locator.safetensors", "segmenter.safetensors", "risk.safetensors"
APPEARANCE = "appearance.safetensors"
CALIBRATION, TRAINING_LIST = "calibration.json", "trained_on.csv"
CONTENTS = (LOCATOR, SEGMENTER, APPEARANCE, RISK, CALIBRATION, TRAINING_LIST)
LOCATOR_LEEWAY = 1.15
UNCLEAR_EDGE = "the edge of the disc cannot be made out; if it is so again, a grader must look"

DiscFinder = Callable[[np.ndarray], tuple[Location, Segmentation]]


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """A bundle's settings, and the SHA-256 of each of its files.

    Attributes
    ----------
    format : int
        In format 1 the networks are Keras weights, and the appearance features are DINOv2's own.
        In format 2 all three networks are packed ready to run.
    vcdr_noise : float
        How far the vertical ratio of one unchanged eye moves between photographs.
    vcdr_margin, rim_margin : float
        What the stated uncertainties add to a faint edge's, so that they hold on unseen cameras.
    thorough : bool
        Whether the disc networks see every view both ways, and outline at least twice.
    """

    format: int = 2
    locator_size: int
    segmenter_size: int
    appearance_size: int
    thresholds: Thresholds
    vcdr_noise: float
    checksums: dict[str, str]
    vcdr_margin: float = 0.0
    rim_margin: float = 0.0
    thorough: bool = True


@dataclass(frozen=True)
class Bundle:
    """A screening model: its networks, thresholds, calibration and list of training images.

    Attributes
    ----------
    name : str
        What stored files call it: a built-in bundle's name, or else its folder's full path.
    folder : Path
        Where its files lie.
    manifest : Manifest
        Its settings and checksums.

    Examples
    --------
    >>> bundle = Bundle.open("v1")
    >>> len(bundle.training_hashes())
    2608
    """

    name: str
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, name: str | Path | None = None) -> "Bundle":
        """Open a bundle, and check its files against its manifest.

        Parameters
        ----------
        name : str or Path, optional
            A built-in bundle's name, or a folder that `retrain` wrote. By default, the bundle
            that this release screens with.
        """
        name = bundle_name(name)
        folder = HOME / name  # a full path replaces what it is joined to
        if not folder.is_dir():
            raise ExtractorError(
                f"The bundle {name} is missing. Give {', '.join(built_in_bundles())} or a folder "
                "that `retrain` wrote, or upgrade if a newer release named it."
            )
        found = _checksums(folder)
        if not (folder / MANIFEST).exists():  # 0.2.0's `retrain` wrote none
            return cls(name, folder, replace(_manifest(HOME / FIRST_BUNDLE), checksums=found))
        manifest = _manifest(folder)
        for file, checksum in manifest.checksums.items():
            if found.get(file) != checksum:
                raise _damaged(folder / file, "has changed" if file in found else "is missing")
        return cls(name, folder, manifest)

    def checksum(self, file: str) -> str:
        """Return the SHA-256 of one of the bundle's files."""
        if file not in self.manifest.checksums:
            raise _damaged(self.folder / file, "is missing")
        return self.manifest.checksums[file]

    def path(self, file: str) -> Path:
        """Return where one of the bundle's files lies."""
        self.checksum(file)
        return self.folder / file

    @property
    def segmentation_key(self) -> str:
        """A key for the networks that draw the outlines."""
        return digest("1", self.checksum(LOCATOR), self.checksum(SEGMENTER))

    def score_key(self, scorer: str | None = None) -> str:
        """Return a key for the outlines and for the checksum of what scores them."""
        own = [self.checksum(RISK), *filter(None, [self.manifest.checksums.get(APPEARANCE)])]
        return digest("1", self.segmentation_key, *([scorer] if scorer else own))

    def training_hashes(self) -> list[str]:
        """Return the perceptual hash of each photograph that trained the bundle."""
        with self.path(TRAINING_LIST).open(encoding="utf-8", newline="") as file:
            return [row["sketch"] for row in csv.DictReader(file)]

    def locator(self, precision: Precision = "auto") -> DiscNetwork:
        """Load the network that finds the disc."""
        return self._disc_network(LOCATOR, self.manifest.locator_size, precision)

    def disc_finder(self, precision: Precision = "auto") -> DiscFinder:
        """Load the function that finds and outlines a disc, or raises `MeasurementError`."""
        locator, thresholds = self.locator(precision), self.manifest.thresholds
        segmenter = self._disc_network(SEGMENTER, self.manifest.segmenter_size, precision)

        def find(image: np.ndarray) -> tuple[Location, Segmentation]:
            location = locate(image, locator)
            if location.confidence < thresholds.min_location_confidence:
                raise MeasurementError(NO_DISC)
            found = segment(image, location.disc, segmenter, LOCATOR_LEEWAY)
            if found.confidence < thresholds.min_outline_confidence:
                raise MeasurementError(UNCLEAR_EDGE)
            return location, found

        return find

    def grader(self, precision: Precision = "auto") -> Grader:
        """Load the function that checks and scores an outlined disc."""
        risk, manifest = Risk.read(self.path(RISK)), self.manifest
        if manifest.format == 1:
            return FrozenGrader(risk, manifest.thresholds, manifest.appearance_size, precision)
        network = load_packed(self.checksum(APPEARANCE), self.path(APPEARANCE), precision)
        return FineTunedGrader(risk, manifest.thresholds, network)

    def _disc_network(self, file: str, size: int, precision: Precision) -> DiscNetwork:
        def build() -> "keras.Model":
            from features.networks.disc_net import trained_disc_net

            return trained_disc_net(self.path(file), size)

        key = f"disc{size}-{self.checksum(file)[:16]}"
        if self.manifest.format == 1:
            return DiscNetwork(load_network(key, build, precision), self.manifest.thorough)
        return DiscNetwork(load_packed(key, self.path(file), precision), self.manifest.thorough)


def built_in_bundles() -> list[str]:
    """Return the names of the bundles that come with the package."""
    return sorted(path.parent.name for path in HOME.glob(f"*/{MANIFEST}"))


def bundle_name(given: str | Path | None) -> str:
    """Return what stored files call a bundle, which means the same wherever they are read."""
    if not given:
        return DEFAULT_BUNDLE
    if isinstance(given, str) and given in built_in_bundles():
        return given
    folder = Path(given).expanduser().resolve()
    return folder.name if folder.parent == HOME.resolve() else str(folder)


def write_manifest(folder: Path, settings: Manifest) -> None:
    """Make a bundle of the files in `folder`, with these settings."""
    write_record(folder / MANIFEST, replace(settings, checksums=_checksums(folder)))


def _manifest(folder: Path) -> Manifest:
    return read_record(folder / MANIFEST, Manifest)


def _damaged(path: Path, problem: str) -> ExtractorError:
    return ExtractorError(f"{path} {problem}. Restore it, install again, or train again.")


def _checksums(folder: Path) -> dict[str, str]:
    """A process opens its bundle many times, and reads an untouched file once."""
    paths = [folder / file for file in CONTENTS if (folder / file).is_file()]
    return {path.name: load_once(stamp(path), partial(file_digest, path)) for path in paths}
