import csv
import io

import pandas as pd
from hypothesis import example, given
from hypothesis import strategies as st

from pipeline.core.files import csv_text, locked, own_folder, without_apostrophe, write_text


@given(st.text("x=+-@;,\t\r\n'\" ", min_size=1))
@example("x;=1+1.jpg")
@example('x;"=1+1.jpg')
@example("'=1.jpg")
def test_no_spreadsheet_sees_a_formula_and_the_text_comes_back(name):
    text = csv_text(pd.DataFrame({"path": [name], f"{name}2": [name]}))
    for separator in ",;\t":
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
        assert not [cell for row in rows for cell in row if cell.strip().startswith(tuple("=+-@"))]
    _, row = csv.reader(io.StringIO(text, newline=""))
    assert [without_apostrophe(cell) for cell in row] == [name, name]


def test_a_name_as_long_as_the_system_allows_can_be_written(tmp_path):
    with locked(folder := own_folder(tmp_path / ("f" * 255))):
        write_text(folder / f"{'x' * 251}.csv", "whole")
    assert [path.read_text() for path in folder.glob("x*")] == ["whole"]


def test_tidying_removes_scratch_files_and_leaves_a_download_in_progress(tmp_path):
    (tmp_path / ".partial-acrima").mkdir()
    (tmp_path / ".partial-1.csv").touch()
    with locked(tmp_path):
        assert [path.name for path in tmp_path.glob(".partial-*")] == [".partial-acrima"]
