"""Choosing the model and the operating point: the user's options, else a folder's own."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from classifiers.calibration import logit
from features.disc.bundle import Bundle, built_in_bundles
from features.inference.precision import Precision
from pipeline.core.errors import InputError
from pipeline.core.files import StrPath
from pipeline.core.parallel import common_arithmetic
from pipeline.core.records import read_record
from pipeline.screening.calibration import Calibration, names_score
from pipeline.screening.folder import ScreeningFolder
from pipeline.screening.operating_point import OperatingPoint
from pipeline.screening.predictor import Predictor
from pipeline.screening.screener import Screener

log = logging.getLogger(__name__)

DEFAULT = "default"  # as a calibration: the model's own, whatever the folder had


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options of `screen` that decide an eye's score and its action."""

    model: StrPath | None = None
    calibration: StrPath | None = None
    specificity: float | None = None
    sensitivity: float | None = None
    prevalence: float | None = None
    precision: Precision = "auto"
    scheduler: str | None = None

    def screener(self, folder: ScreeningFolder | None = None) -> Screener:
        """Return the screener that these options ask for.

        What they leave open is taken from the screening in `folder`, if it holds one, so that a
        forgotten option never moves a programme's threshold.
        """
        folder = folder if folder and folder.is_screened else None
        site = None
        if self.calibration not in (None, DEFAULT):
            site = read_record(Path(str(self.calibration)), Calibration)
        predictor = self._predictor(site, folder)
        is_same = folder is not None and names_score(folder.metadata().key, predictor)
        if folder and not (is_same or self.model or site):
            raise InputError(
                f"{folder.path} was screened with a model that has changed or cannot be told. "
                "Name the one to use with --model."
            )
        if site:
            point = OperatingPoint.of(site.checked(predictor, Path(str(self.calibration))))
        elif folder and is_same and not self.calibration:
            point = folder.point() or _format_1_point(folder, predictor)
            if point != OperatingPoint.of(Calibration.default_for(predictor)):
                log.info("Starting from the operating point that %s has.", folder.path)
        else:
            point = OperatingPoint.of(Calibration.default_for(predictor))
        if folder and site and (own := folder.point()):
            # The same calibration again changes nothing; another keeps the programme's prevalence.
            point = own if own.calibration == site else replace(point, prevalence=own.prevalence)
        point = point.moved(
            specificity=self.specificity, sensitivity=self.sensitivity, prevalence=self.prevalence
        )
        return Screener(predictor, point, self.scheduler)

    def _predictor(self, site: Calibration | None, folder: ScreeningFolder | None) -> Predictor:
        stored = folder.metadata() if folder else None
        model, bundle, precision = self.model, stored.bundle if stored else None, self.precision
        if stored and not model and stored.model != "built-in":
            model = stored.model
        elif site and site.bundle and not model:
            bundle = site.bundle
        if stored and precision == "auto":
            precision = stored.arithmetic or precision
        arithmetic = common_arithmetic(precision, self.scheduler)
        if not model or model in built_in_bundles() or Path(model).is_dir():
            return Predictor.of(Bundle.open(model or bundle), arithmetic)
        if not Path(model).exists():
            raise InputError(
                f"There is no model {model}. Give --model a saved .joblib, a folder that `retrain` "
                f"wrote, or a bundle: {', '.join(built_in_bundles())}."
            )
        return Predictor.of(Bundle.open(bundle), arithmetic, Path(model))


def _format_1_point(folder: ScreeningFolder, predictor: Predictor) -> OperatingPoint:
    """0.2.0 recorded the prevalence and the threshold, but not which calibration it used."""
    stored, results = folder.metadata().operating_point, folder.results()
    default = OperatingPoint.of(Calibration.default_for(predictor))
    point = replace(default, prevalence=stored.prevalence)
    again = point.probability(results["score"].to_numpy())
    if not np.allclose(again, results["probability"], atol=1e-4, equal_nan=True):
        raise InputError(
            f"{folder.path} was screened with a calibration that it does not name. "
            f"Give that file with --calibration, or give --calibration {DEFAULT}."
        )
    if np.isclose(point.probability(point.threshold), stored.threshold):
        return point
    scaling = point.calibration.calibration
    odds = logit(stored.threshold) - logit(stored.prevalence)
    return replace(point, threshold=float((odds - scaling.intercept) / scaling.slope))
