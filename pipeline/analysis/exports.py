"""Plots and tables in the forms that journals take."""

import io
from pathlib import Path

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from features.files import atomic
from pipeline.core.files import write_text
from pipeline.core.templating import data_url


def save_plot(figure: Figure, stem: Path) -> str:
    """Save a plot as PDF and PNG, and return it as an SVG address for the page."""
    drawn = io.BytesIO()
    with matplotlib.rc_context({"pdf.fonttype": 42}):  # journals refuse the default, Type 3
        figure.savefig(drawn, format="svg")
        figure.set_layout_engine("none")  # laying it out takes longer than drawing it
        for ending in (".pdf", ".png"):
            with atomic(stem.with_suffix(ending)) as scratch:
                figure.savefig(scratch, dpi=300)
    return data_url(drawn.getvalue(), "image/svg+xml")


def save_latex(table: pd.DataFrame, path: Path) -> None:
    """Write a `tabular` for the package booktabs, with all of its text escaped."""
    style = table.style.hide(axis="index").format(escape="latex", na_rep="")
    latex = style.format_index(escape="latex", axis="columns").to_latex(hrules=True)
    write_text(path, latex.replace("<", "$<$").replace(">", "$>$"))
