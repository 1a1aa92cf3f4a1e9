"""One photograph's screening: find the disc, check that it is gradable, measure and score it."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import cv2
import numpy as np

from cdr.errors import MeasurementError
from cdr.geometry import Measurements, measure
from cdr.window import Window
from classifiers.calibration import logit
from features.disc.bundle import Appearance, Bundle, DiscFinder
from features.disc.quality import Quality, assess_quality
from features.disc.risk import Risk, evidence
from features.disc.segmentation import Location, Segmentation, far_halves
from features.disc.views import MIN_SIDE
from features.files import digest, file_digest
from features.inference.conversion import runtime_version
from features.inference.precision import Arithmetic
from features.resources import load_once
from pipeline.images.reading import Photo, read_photo
from pipeline.screening.pictures import EyePictures
from pipeline.storage.image_cache import Item, Job, Row, checksum

if TYPE_CHECKING:
    from pipeline.comparison.persistence import SavedModel

VERSION = 3  # raise it when a change to the code changes any prediction
SURE_OF_EYE = 0.85
# The cup's edge lies between the outlines at these probabilities.
CUP_LEVELS = (0.1, 0.9)


@dataclass(frozen=True, kw_only=True)
class Prediction:
    """What one photograph shows. Only a gradable one has more than a `reason` and an `id`.

    Attributes
    ----------
    id : str
        The name of its pictures: the start of the file's SHA-256, and of the bundle's key.
    votes : dict
        Each voter's share of the score, if that is the bundle's own.
    monochrome : bool
        Whether the score is less sure, because the photograph has no colour.
    disc, window : Window
        The disc, and the close-up that the mask covers, in the pixels of the upright file.
    shape : tuple of int
        The upright file's height and width.
    """

    status: Literal["ok", "ungradable", "error"]
    reason: str = ""
    id: str = ""
    score: float | None = None
    votes: dict[str, float] = field(default_factory=dict)
    quality: float | None = None
    monochrome: bool = False
    measurements: Measurements | None = None
    vcdr_uncertainty: float | None = None
    rim_uncertainty: float | None = None
    eye: str = ""
    disc: Window | None = None
    window: Window | None = None
    shape: tuple[int, int] | None = None

    def columns(self) -> dict[str, Any]:
        """Return its fields flat, under the names of `results.csv`."""
        row = vars(self) | (vars(self.measurements) if self.measurements else {})
        row |= {f"score_{voter}": share for voter, share in self.votes.items()}
        if disc := self.disc:
            row |= {"disc_x": disc.x - 0.5, "disc_y": disc.y - 0.5}
            row |= {"disc_width": disc.width, "disc_height": disc.height}
        return row

    def full_mask(self, encoded: bytes) -> np.ndarray:
        """Return the close-up's mask, from a row's data, in the pixels of the photograph."""
        assert self.window
        assert self.shape
        mask: Any = cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_UNCHANGED)
        return self.window.paste(mask, self.shape)


@dataclass(frozen=True)
class _Networks:
    find: DiscFinder
    appearance: Appearance
    risk: Risk
    model: "SavedModel | None"


@dataclass(frozen=True, kw_only=True)
class Predictor:
    """A screening model that is small enough to send to a worker, which then loads it once.

    Attributes
    ----------
    bundle : Bundle
        Finds, checks and measures the disc, and scores it unless there is a `model`.
    model : Path or None
        A model that `classify` saved.
    score_key : str
        Covers what computes the score, and nothing else. A calibration is tied to it.
    pictures : EyePictures or None
        Where to leave each eye's pictures.
    """

    bundle: Bundle
    model: Path | None
    arithmetic: Arithmetic
    score_key: str
    pictures: EyePictures | None = None

    @classmethod
    def of(cls, bundle: Bundle, arithmetic: Arithmetic, model: Path | None = None) -> "Predictor":
        """Return the predictor that scores with `model`, or else with the bundle's own voters."""
        key = file_digest(model) if model else bundle.score_key()
        model = model and model.absolute()
        return cls(bundle=bundle, model=model, arithmetic=arithmetic, score_key=key)

    @property
    def job(self) -> Job[Prediction]:
        """The predictor as work for the image cache."""
        manifest = asdict(self.bundle.manifest)
        key = digest(VERSION, manifest, self.score_key, self.arithmetic, runtime_version())
        return Job("screening", key, Prediction, self, self.load)

    def load(self) -> _Networks:
        """Load the networks, unless this process has done so."""
        key = self.bundle.score_key(), self.bundle.manifest.thresholds, self.score_key
        return load_once((*key, self.arithmetic), self._load)

    def __call__(self, source: Item) -> Row[Prediction]:
        """Return a photograph's prediction, with the close-up's mask as a PNG."""
        networks, photo = self.load(), read_photo(source, min_side=MIN_SIDE)
        found, mask = None, b""
        try:
            location, found = networks.find(photo.pixels)
            prediction = self._assess(source, photo, location, found)
            mask = cv2.imencode(".png", found.mask())[1].tobytes()
        except MeasurementError as error:
            prediction = Prediction(status="ungradable", reason=self._reason(photo.pixels, error))
            found = None
        if self.pictures:
            name = f"{checksum(source)[:16]}-{self.bundle.segmentation_key[:6]}"
            prediction = replace(prediction, id=name)
            self.pictures.save(name, photo.pixels, found, prediction.window)
        return Row(prediction, mask)

    def _load(self) -> _Networks:
        model = None
        if self.model:
            from pipeline.comparison.persistence import load_model

            model = load_model(self.model)
        bundle, arithmetic = self.bundle, self.arithmetic
        return _Networks(
            bundle.disc_finder(arithmetic), bundle.appearance(arithmetic), bundle.risk(), model
        )

    def _assess(
        self, source: Item, photo: Photo, location: Location, found: Segmentation
    ) -> Prediction:
        networks = self.load()
        quality, appearance = self._check(photo.pixels, found)
        if location.may_have_twin and any(
            map(self._has_disc, far_halves(photo.pixels, found.disc))
        ):
            raise MeasurementError("it shows more than one disc; save each eye as its own picture")
        measurements = measure(found.mask())
        votes, model = networks.risk.votes(evidence(measurements, appearance)), networks.model
        widest, narrowest = (measure(found.mask(level)) for level in CUP_LEVELS)
        zoom = photo.width / photo.pixels.shape[1], photo.height / photo.pixels.shape[0]
        return Prediction(
            status="ok",
            score=float(logit(model.probability(source))) if model else sum(votes.values()),
            votes={} if model else votes,
            quality=quality.score,
            # A user's own model may well have been trained on red-free photographs.
            monochrome=quality.is_monochrome and not model,
            measurements=measurements,
            vcdr_uncertainty=abs(widest.vcdr - narrowest.vcdr) / 2,
            rim_uncertainty=abs(widest.rim_narrowest - narrowest.rim_narrowest) / 2,
            eye=_eye(location),
            disc=found.disc.scaled(*zoom),
            window=found.window.scaled(*zoom),
            shape=(photo.height, photo.width),
        )

    def _check(self, image: np.ndarray, found: Segmentation) -> tuple[Quality, np.ndarray]:
        """The disc's quality and its appearance features, if it is gradable."""
        networks, manifest = self.load(), self.bundle.manifest
        quality = assess_quality(image, found.disc, manifest.thresholds)
        appearance = networks.appearance(image, found.window)
        distance = networks.risk.out_of_distribution_score(appearance)
        if distance > manifest.thresholds.max_out_of_distribution:
            raise MeasurementError("it does not look like a fundus photograph")
        return quality, appearance

    def _has_disc(self, image: np.ndarray) -> bool:
        try:
            self._check(image, self.load().find(image)[1])
        except MeasurementError:
            return False
        return True

    def _reason(self, image: np.ndarray, error: MeasurementError) -> str:
        """In a dark photograph the disc is not found either, but darkness is what to mend."""
        darkest = self.bundle.manifest.thresholds.min_brightness
        return "too dark to judge" if np.percentile(image[::8, ::8], 99) < darkest else str(error)


def _eye(location: Location) -> str:
    right = 0.5 if location.right_eye is None else location.right_eye
    return "right" if right > SURE_OF_EYE else "left" if right < 1 - SURE_OF_EYE else ""
