"""A model with its operating point, and the one way from photographs to a screening's folder."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from features.disc.bundle import Bundle, built_in_bundles
from pipeline.core.errors import InputError, listed
from pipeline.core.files import clear_leftovers, locked
from pipeline.core.parallel import in_threads
from pipeline.images.inputs import Input
from pipeline.patients.model import PatientOptions
from pipeline.screening.calibration import names_score
from pipeline.screening.cases import Cases
from pipeline.screening.folder import ScreeningFolder, ScreeningMetadata
from pipeline.screening.gallery import write_gallery
from pipeline.screening.operating_point import OperatingPoint
from pipeline.screening.predictor import Prediction, Predictor
from pipeline.screening.programme import NO_ROW, Joined, join
from pipeline.screening.record import merged
from pipeline.screening.results import UNPAIRED, decided, results_table
from pipeline.screening.reviews import Reviews
from pipeline.screening.tables import Tables
from pipeline.storage.image_cache import Failure, Row

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Screener:
    """A model and its operating point, for the command, the Python call and the page alike."""

    predictor: Predictor
    point: OperatingPoint
    scheduler: str | None = None

    def metadata(self) -> ScreeningMetadata:
        """Return what a screening records of its model and operating point."""
        predictor, bundle = self.predictor, self.predictor.bundle.name
        model = predictor.model or ("built-in" if bundle in built_in_bundles() else bundle)
        return ScreeningMetadata(
            str(model), predictor.score_key, self.point.expectation(), bundle, predictor.arithmetic
        )

    def predict(
        self, inputs: Sequence[Input], folder: ScreeningFolder | None = None
    ) -> list[Row[Prediction]]:
        """Run the networks. With `folder`, each eye's pictures go there and a rerun resumes."""
        sources = [one.source for one in inputs]
        if folder is None:
            return list(map(as_prediction, self.predictor.job.over(sources, self.scheduler)))
        job, cache = replace(self.predictor, pictures=folder.pictures).job, folder.image_cache
        checksums, (previews, whole) = cache.checksums(sources), folder.pictures.whole()

        def has_pictures(found: Prediction) -> bool:
            return found.id in (whole if found.status == "ok" else previews)

        rows = cache.rows(job, sources, checksums, self.scheduler, has_pictures)
        return list(map(as_prediction, rows))

    def screen(
        self,
        inputs: Sequence[Input],
        table: Path | None = None,
        options: PatientOptions | None = None,
    ) -> pd.DataFrame:
        """Return a row for each input, and write nothing."""
        joined = join(inputs, table, options or PatientOptions())
        _log_unmatched(joined)
        return decided(_results(inputs, self.predict(inputs), joined), self.point)

    def screen_into(
        self,
        folder: ScreeningFolder,
        inputs: Sequence[Input],
        table: Path | None = None,
        options: PatientOptions | None = None,
        *,
        add: bool = False,
        masks: bool = False,
    ) -> Tables:
        """Screen `inputs` in place of what `folder` holds or, with `add`, beside it."""
        folder.claim()
        with locked(folder.eyes):
            clear_leftovers(folder.path)
            if masks:
                folder.masks.claim()
            earlier = folder.results() if folder.is_screened else None
            add = self._adds_to(folder, add)
            joined = join(inputs, table, options or PatientOptions(), earlier if add else None)
            _log_unmatched(joined)
            rows = self.predict(inputs, folder)
            if self.scheduler:  # a lost worker may have been writing a picture
                clear_leftovers(folder.eyes)
            results = _results(inputs, rows, joined)
            if earlier is not None:
                results = merged(earlier, results, add=add, has_table=table is not None)
            results = decided(results, self.point)

            reviews = Reviews(folder)
            reviews.follow(earlier, results)
            folder.masks.remove_stale(earlier, results)
            if masks:
                _save_masks(folder, results, rows)
            if earlier is not None and _replaces(earlier, results):
                folder.archive()
            folder.save_record(results, self.point, replace(self.metadata(), is_running=add))
            return publish(folder, results, joined.unmatched, reviews)

    def _adds_to(self, folder: ScreeningFolder, asked: bool) -> bool:
        """A running record stays one, or a forgotten option would put it all aside."""
        if not folder.is_screened:
            return asked
        stored = folder.metadata()
        if (asked or stored.is_running) and not names_score(stored.key, self.predictor):
            raise InputError(
                f"{folder.path} was screened with another model, whose scores cannot be mixed "
                "with this one's. Leave out --model, or screen everything into a new folder."
            )
        return asked or stored.is_running


def publish(
    folder: ScreeningFolder,
    results: pd.DataFrame,
    unmatched: pd.DataFrame | None = None,
    reviews: Reviews | None = None,
) -> Tables:
    """Write all that follows from a folder's results: its tables, its lists and its gallery.

    Graders' verdicts decide about visits and patients. `results.csv` stays the model's.
    """
    metadata, reviews = folder.metadata(), reviews or Reviews(folder)
    count = reviews.count
    tables = Tables.of(reviews.applied(results), Bundle.open(metadata.bundle).manifest.vcdr_noise)
    tables = replace(tables, changes=folder.with_aligned_discs(tables.changes))
    as_written = results
    if folder.record_file.suffix == ".csv":  # 0.2.0's table is its record, and must read as before
        as_written = results.assign(
            patient=results["patient"].mask(results["recognised_by"] == UNPAIRED, "")
        )
    folder.save_tables(replace(tables, results=as_written), unmatched)
    write_gallery(Cases(folder, results, reviews, tables), tables.summary(metadata.operating_point))
    reviews.lists_written(count)
    if graded := (tables.results["verdict"] != "").sum():
        log.info("Graders' verdicts on %d photograph(s) decide their patients' actions.", graded)
    return replace(tables, results=results)


def as_prediction(row: Row[Prediction] | Failure) -> Row[Prediction]:
    """Turn a file that could not be read into a row with the status "error"."""
    return row if isinstance(row, Row) else Row(Prediction(status="error", reason=row.reason))


def _results(inputs: Sequence[Input], rows: list[Row[Prediction]], joined: Joined) -> pd.DataFrame:
    predictions = [row.record for row in rows]
    return results_table(inputs, predictions, joined.acquisitions).join(joined.columns)


def _replaces(earlier: pd.DataFrame, results: pd.DataFrame) -> bool:
    """Whether any earlier row is gone, or now says something else."""
    kept, texts = results.head(len(earlier)), ["path", "id", "action", "patient", "visit"]
    return kept[texts].to_numpy().tolist() != earlier[texts].to_numpy().tolist() or not np.allclose(
        kept["probability"], earlier["probability"], atol=1e-6, equal_nan=True
    )


def _save_masks(
    folder: ScreeningFolder, results: pd.DataFrame, rows: list[Row[Prediction]]
) -> None:
    by_id = {row.record.id: row for row in rows}
    wanted = results[
        (results["status"] == "ok") & results["id"].isin(by_id) & (results["name"] != "")
    ]
    pairs = zip(wanted["name"], wanted["id"], strict=True)
    list(in_threads(lambda pair: folder.masks.save(pair[0], by_id[pair[1]]), pairs))


def _log_unmatched(joined: Joined) -> None:
    if joined.unmatched is not None and len(joined.unmatched):
        lone = (joined.unmatched["problem"] == NO_ROW).sum()
        log.warning(
            "%d photograph(s) have no row in the table, and %d row(s) have no photograph: %s",
            lone, len(joined.unmatched) - lone, listed(joined.unmatched["file"]),
        )  # fmt: skip
