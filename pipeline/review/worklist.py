"""One state of a screening's results, in memory, with decisions that keep up with the graders."""

import threading
from functools import cached_property
from typing import Any

import numpy as np

from features.disc.bundle import Bundle
from features.files import digest
from pipeline.patients.model import id_key
from pipeline.screening import reviews_format_1
from pipeline.screening.cards import chance
from pipeline.screening.cases import Cases
from pipeline.screening.folder import ScreeningFolder
from pipeline.screening.pictures import Outlines
from pipeline.screening.reviews import Reviews
from pipeline.screening.tables import Tables


class Worklist(Cases):
    """A screening's cases, as the page lists them.

    Attributes
    ----------
    version : str
        Changes whenever a row would show another photograph, patient or answer.
    """

    def __init__(self, folder: ScreeningFolder, reviews: Reviews) -> None:
        self.results, self._lock = folder.results(), threading.Lock()
        self._noticed, self._undecided = reviews.count, set[str]()
        noise = Bundle.open(folder.metadata().bundle).manifest.vcdr_noise
        tables = Tables.of(reviews.applied(self.results), noise)
        super().__init__(folder, self.results, reviews, tables)
        shown = (self.columns[name] for name in ("id", "patient", "visit", "eye", "action"))
        self.version = digest(*shown, self.metadata.operating_point)

    def changed_since(self, count: int) -> set[str]:
        """Return the patients whom the journal's entries after the first `count` are about."""
        rows = (row for key in self.reviews.keys[count:] for row in self.rows_of_photograph(key))
        return {self.columns["patient"][row] for row in rows}

    def redecide(self, patients: set[str]) -> None:
        """Bring these patients' decisions up to date. That is slow, so it waits until needed."""
        with self._lock:
            noticed, self._noticed = self._noticed, self.reviews.count
            self._undecided |= self.changed_since(noticed)
            if due := self._undecided & patients:
                rows = self.results.iloc[sorted(row for one in due for row in self.rows[one])]
                self.decide(Tables.of(self.reviews.applied(rows), self.vcdr_noise))
                self._undecided -= due

    def listed(self, patients: set[str], grader: str) -> list[dict[str, Any]]:
        """Return these patients' entries in the page's list."""
        self.redecide(patients)
        return [self._patient(name, grader) for name in self.rows if name in patients]

    def verdicts(self, eye: str, grader: str) -> dict[str, Any]:
        """Return the verdict on a photograph, this grader's own, and whether graders differ."""
        if not (review := self.reviews.of(eye)).history:
            return {"verdict": "", "mine": "", "disputed": False}
        mine = review.opinions.get(id_key(grader)) if grader else None
        return {
            "verdict": review.verdict,
            "mine": mine.verdict if mine else "",
            "disputed": len({entry.verdict for entry in review.opinions.values()}) > 1,
        }

    def own_outlines(self, eye: str) -> Outlines | None:
        """Return the model's outlines, with their place in the photograph wherever it is known."""
        outlines = super().own_outlines(eye)
        if outlines and not outlines.window and (old := self.of_format_1.get(eye[:16])):
            return old.placed(outlines)
        return outlines

    @cached_property
    def of_format_1(self) -> dict[str, reviews_format_1.Photograph]:
        """What 0.2.0 knew of its photographs, by the start of their `id`."""
        return {one.pixel_hash: one for one in reviews_format_1.photographs(self.folder)}

    def _patient(self, name: str, grader: str) -> dict[str, Any]:
        decision, columns = self.decisions[name], self.columns
        risk, threshold = decision.highest_probability, self.metadata.operating_point.threshold
        is_scored = not np.isnan(risk)
        return {
            "name": name,
            "label": self.short_name(name),
            "text": self.searchable(name),
            "visit": decision.visit,
            "action": decision.action,
            "reason": decision.reason if decision.action == "retake" else "",
            "risk": risk if is_scored else None,
            "chance": chance(risk, decision.model_action, threshold) if is_scored else "",
            "photographs": [
                {
                    "row": row,
                    "id": columns["id"][row],
                    "eye": columns["eye"][row],
                    "visit": columns["visit"][row],
                    "action": columns["action"][row],
                    **self.verdicts(columns["id"][row], grader),
                }
                for row in self.rows[name]
            ],
        }
