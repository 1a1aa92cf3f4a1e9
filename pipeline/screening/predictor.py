"""One photograph's screening: find the disc, check that it is gradable, measure and score it."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import cv2
import numpy as np

from cdr.errors import MeasurementError
from cdr.geometry import Measurements, rim_by_hour
from cdr.window import Window
from classifiers.calibration import logit
from features.disc.bundle import Bundle, DiscFinder
from features.disc.grading import Grade, Grader
from features.disc.quality import TOO_DARK, is_monochrome
from features.disc.segmentation import Location, Segmentation, far_halves
from features.disc.views import MIN_SIDE
from features.files import digest, file_digest
from features.inference.conversion import runtime_version
from features.inference.precision import Arithmetic
from features.resources import load_once
from pipeline.images.reading import Photo, read_photo
from pipeline.screening.pictures import EyePictures, in_file
from pipeline.storage.image_cache import Item, Job, Row, checksum

if TYPE_CHECKING:
    from pipeline.comparison.persistence import SavedModel

VERSION = 4  # raise it when a change to the code changes any prediction
SURE_OF_EYE = 0.85
RIM_HOURS = [f"rim_{hour}h" for hour in range(1, 13)]
TWO_DISCS = "it shows more than one disc; save each eye as its own picture"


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
    rim_hours : tuple of float
        The rim's width from one to twelve o'clock.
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
    rim_hours: tuple[float, ...] = ()
    eye: str = ""
    disc: Window | None = None
    window: Window | None = None
    shape: tuple[int, int] | None = None

    def columns(self) -> dict[str, Any]:
        """Return its fields flat, under the names of `results.csv`."""
        row = vars(self) | (vars(self.measurements) if self.measurements else {})
        row |= {f"score_{voter}": share for voter, share in self.votes.items()}
        row |= zip(RIM_HOURS, self.rim_hours, strict=False)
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
    grade: Grader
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
        photo, disc, mask = read_photo(source, min_side=MIN_SIDE), None, b""
        try:
            location, found, grade = self._graded(photo.pixels)
            halves = far_halves(photo.pixels, found.disc) if location.may_have_twin else []
            if any(map(self._has_disc, halves)):
                raise MeasurementError(TWO_DISCS)
            prediction = self._prediction(source, photo, location, found, grade)
            disc, mask = (found, grade.heat), cv2.imencode(".png", found.mask)[1].tobytes()
        except MeasurementError as error:
            prediction = Prediction(status="ungradable", reason=self._reason(photo.pixels, error))
        if self.pictures:
            name = f"{checksum(source)[:16]}-{self.bundle.segmentation_key[:6]}"
            prediction = replace(prediction, id=name)
            self.pictures.save_preview(name, photo.pixels)
            if disc:
                self.pictures.save_disc(name, photo, *disc)
        return Row(prediction, mask)

    def _load(self) -> _Networks:
        model = None
        if self.model:
            from pipeline.comparison.persistence import load_model

            model = load_model(self.model)
        bundle, arithmetic = self.bundle, self.arithmetic
        return _Networks(bundle.disc_finder(arithmetic), bundle.grader(arithmetic), model)

    def _graded(self, image: np.ndarray) -> tuple[Location, Segmentation, Grade]:
        """Raises `MeasurementError` unless the disc is gradable."""
        networks = self.load()
        location, found = networks.find(image)
        grade = networks.grade(image, location, found)
        if grade.problem:
            raise MeasurementError(grade.problem)
        return location, found, grade

    def _prediction(
        self, source: Item, photo: Photo, location: Location, found: Segmentation, grade: Grade
    ) -> Prediction:
        model, manifest = self.load().model, self.bundle.manifest
        return Prediction(
            status="ok",
            score=float(logit(model.probability(source))) if model else sum(grade.votes.values()),
            votes={} if model else grade.votes,
            quality=grade.quality,
            # A user's own model may well have been trained on red-free photographs.
            monochrome=not model and is_monochrome(photo.pixels, found.disc),
            measurements=grade.measurements,
            vcdr_uncertainty=grade.vcdr_uncertainty + manifest.vcdr_margin,
            rim_uncertainty=grade.rim_uncertainty + manifest.rim_margin,
            rim_hours=tuple(rim_by_hour(found.mask).tolist()),
            eye=_eye(location),
            disc=in_file(found.disc, photo),
            window=in_file(found.window, photo),
            shape=(photo.height, photo.width),
        )

    def _has_disc(self, image: np.ndarray) -> bool:
        try:
            self._graded(image)
        except MeasurementError:
            return False
        return True

    def _reason(self, image: np.ndarray, error: MeasurementError) -> str:
        """In a dark photograph the disc is not found either, but darkness is what to mend."""
        darkest = self.bundle.manifest.thresholds.min_brightness
        return TOO_DARK if np.percentile(image[::8, ::8], 99) < darkest else str(error)


def _eye(location: Location) -> str:
    right = 0.5 if location.right_eye is None else location.right_eye
    return "right" if right > SURE_OF_EYE else "left" if right < 1 - SURE_OF_EYE else ""
