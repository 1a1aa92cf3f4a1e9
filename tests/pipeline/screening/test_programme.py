import openpyxl
import pandas as pd
import pytest

import pipeline
from pipeline import InputError
from pipeline.images.inputs import Input
from pipeline.patients.model import PatientOptions
from pipeline.screening.programme import join

NAMES = ["a/IMG_1.jpg", "a/IMG_2.jpg", "b/9_left.jpg", "b/9_right.jpg"]
SAID = [("K7", "right", "2024-03-25"), ("K7", "left", "2024-03-01")]


@pytest.fixture
def joined(tmp_path):
    def read(text, **options):
        (tmp_path / "t.csv").write_text(text)
        inputs = [Input(tmp_path / name, f"in/{name}", name) for name in NAMES]
        return join(inputs, tmp_path / "t.csv", PatientOptions(**options))

    return read


def said(found):
    return [(one.patient, one.eye, one.visit) for one in found.acquisitions]


@pytest.mark.parametrize(
    "text",
    [
        "file,patient,eye,date\na/IMG_1.jpg,K7,right,2024-03-25\na/IMG_2.jpg,K7,left,2024-03-01\n",
        "March\n\nPt ID;Side;Exam Date;Image\nK7;OD;25/03/2024;img_1\n\nK7;O.S.;1/3/24;img_2\n",
        "Path\tMRN\tLaterality\tDOB\tVisit\nC:\\in\\a\\IMG_1.jpg\tK7\tR\t1/2/50\t3/25/2024\n"
        "IMG_2.JPG\tK7\tLeft eye (OS)\t1/2/50\t3/1/2024\n",
    ],
)
def test_tables_as_people_save_them(joined, text):
    assert said(joined(text))[:2] == SAID


def test_both_kinds_of_stray_are_listed_and_fellows_follow_the_table(joined):
    found = joined(
        "file,patient,status,visit\n9_left.jpg,K9,new,2\ngone.jpg,K1,old,1\nIMG_1,N/A,,\n"
    )
    assert said(found) == [("", "", "")] * 2 + [("K9", "left", "2"), ("K9", "right", "2")]
    assert found.columns.to_dict("list") == {"table_status": ["", "", "new", ""]}
    assert found.unmatched["file"].tolist() == ["gone.jpg", "in/a/IMG_2.jpg", "in/b/9_right.jpg"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,date\nIMG_1,01/02/2024\n", "--date-order"),
        ("file,date\nIMG_1,last week\n", r"last week \(row 2\)"),
        ("file,eye\nIMG_1,both\n", "--eye-column"),
        ("file,patient\nIMG_1,a\nIMG_1.jpg,b\n", "rows 2 and 3"),
        ("file,referral date,clinic date\nIMG_1,2024-01-01,2024-02-01\n", "--date-column"),
        ("picture no,patient\n1,a\n", "--file-column"),
    ],
)
def test_what_is_unclear_is_named(joined, text, message):
    with pytest.raises(InputError, match=message):
        joined(text)


def test_the_clinic_gets_its_own_columns_as_text(photograph, tmp_path):
    for name, action in {"1.jpg": "refer", "2.jpg": "routine", "3.jpg": "retake"}.items():
        photograph(f"in/{name}", action)
    (tmp_path / "t.csv").write_text(
        "file,patient,eye,phone,note\n1,007,L,+44 1,=1+1\n2,007,R,+44 1,\n3,8,R,0123,\n"
    )
    pipeline.screen(tmp_path / "in", tmp_path / "out", table=tmp_path / "t.csv")
    header, row = openpyxl.load_workbook(tmp_path / "out" / "referrals.xlsx").active.rows
    cells = {name.value: cell for name, cell in zip(header, row, strict=True)}
    assert [cells[name].value for name in ("patient", "phone", "note")] == ["007", "+44 1", "=1+1"]
    assert cells["note"].data_type == "s"
    assert "left eye" in cells["reason"].value
    retakes = pd.read_csv(tmp_path / "out" / "retakes.csv", dtype=str)
    assert retakes[["patient", "phone"]].to_numpy().tolist() == [["8", "0123"]]
    assert "right eye: too dark" in retakes["reason"][0]
