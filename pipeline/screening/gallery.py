"""The gallery: every eye's disc with its outlines, highest risk first."""

from features.disc.segmentation import MASK_SIZE
from pipeline.core.files import write_text
from pipeline.core.templating import render
from pipeline.screening.folder import ScreeningFolder
from pipeline.screening.reviews import Reviews
from pipeline.screening.tables import Tables

EYES_A_PAGE = 1000


def write_gallery(folder: ScreeningFolder, tables: Tables, reviews: Reviews) -> None:
    """Write `gallery.html` and any further pages."""
    summary = tables.summary(folder.metadata().operating_point)
    ranked = tables.results.sort_values("score", ascending=False, kind="stable")
    starts = range(0, len(ranked), EYES_A_PAGE)
    pages = ["gallery.html", *(f"gallery-{number + 1}.html" for number in range(1, len(starts)))]
    for name, start in zip(pages, starts, strict=True):
        eyes = ranked.iloc[start : start + EYES_A_PAGE].to_dict("records")
        for eye in eyes:
            eye["outlines"] = folder.pictures.outlines(eye["id"])
        page = render("gallery.html", eyes=eyes, summary=summary, pages=pages, size=MASK_SIZE)
        write_text(folder.path / name, page)
    number = len(pages) + 1
    while (stale := folder.path / f"gallery-{number}.html").exists():
        stale.unlink()
        number += 1
