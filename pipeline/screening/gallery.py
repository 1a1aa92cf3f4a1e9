"""The gallery: every patient with their eyes, led by those to refer and those to call back."""

import datetime
import json
from collections import Counter
from dataclasses import dataclass

import numpy as np

from pipeline.core.files import write_text
from pipeline.core.templating import render
from pipeline.screening.cases import SIDE_ORDER, URGENCY, Cases, Decision
from pipeline.screening.change import FLAGS

PHOTOGRAPHS_A_PAGE = 500


@dataclass(frozen=True)
class Page:
    """One file of the gallery. Its patients are numbered from `first`."""

    name: str
    first: int
    patients: list[Decision]

    @property
    def counts(self) -> Counter[str]:
        """How many of its patients have each action."""
        return Counter(patient.action for patient in self.patients)


def write_gallery(cases: Cases, summary: list[str]) -> None:
    """Write `gallery.html`, any further pages, and the script that searches all of them."""
    folder, pages = cases.folder, _pages(cases)
    index = [_index_entry(cases, patient, page) for page in pages for patient in page.patients]
    script = f"const PATIENTS = {json.dumps(index)};\n{render('gallery.js')}"
    write_text(folder.eyes / "gallery.js", script)
    shared = {
        "cases": cases, "summary": summary, "pages": pages, "today": datetime.date.today(),
        "totals": sum((page.counts for page in pages), Counter()),
        "graded": sum(bool(cases.reviews.of(eye).verdict) for eye in cases.columns["id"]),
    }  # fmt: skip
    for page in pages:
        write_text(folder.path / page.name, render("gallery.html", page=page, **shared))
    number = len(pages) + 1
    while (stale := folder.path / f"gallery-{number}.html").exists():
        stale.unlink()
        number += 1


def _pages(cases: Cases) -> list[Page]:
    def urgency(one: Decision) -> tuple[int, float]:
        return URGENCY.index(one.action), -np.nan_to_num(one.highest_probability, nan=1)

    pages, photographs = [Page("gallery.html", 0, [])], 0
    for number, patient in enumerate(sorted(cases.decisions.values(), key=urgency)):
        if photographs >= PHOTOGRAPHS_A_PAGE:
            pages.append(Page(f"gallery-{len(pages) + 1}.html", number, []))
            photographs = 0
        pages[-1].patients.append(patient)
        photographs += len(cases.rows[patient.patient])
    return pages


def _index_entry(cases: Cases, decision: Decision, page: Page) -> tuple[str, list[str], str]:
    """A patient's page, the filters that they pass, and the text that a search looks through."""
    patient, rows = decision.patient, cases.rows[decision.patient]
    changes = (cases.changes(patient, side) for side in SIDE_ORDER)
    passes = {
        decision.action: True,
        "changed": any(visits and visits[-1].change in FLAGS for visits in changes),
        "graded": any(cases.reviews.of(cases.columns["id"][row]).verdict for row in rows),
    }
    return page.name, [name for name in passes if passes[name]], cases.searchable(patient)
