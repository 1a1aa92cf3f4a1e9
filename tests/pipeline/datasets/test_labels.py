import pandas as pd
import pytest

from pipeline import InputError, Labelling
from pipeline.datasets.sources import open_dataset

EXPECTED = {"a/007.jpg": 1, "a/é b.PNG": 0, "b/9.jpg": 0}


@pytest.fixture
def labels(tmp_path):
    def read(sheet=None, files=EXPECTED, encoding="utf-8", **options):
        for name in files:
            (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "in" / name).touch()
        if isinstance(sheet, str):
            (tmp_path / "labels.csv").write_bytes(sheet.encode(encoding))
            sheet = tmp_path / "labels.csv"
        source = open_dataset(str(tmp_path / "in"), tmp_path, Labelling(sheet=sheet, **options))
        read.entries = source.entries
        return {e.path.relative_to(source.root).as_posix(): e.label for e in source.entries}

    return read


@pytest.mark.parametrize(
    "sheet",
    [
        "file,label\na/007.jpg,glaucoma\na/é b.PNG,normal\nb/9.jpg,healthy\n",
        "\ufeffImage Name;DIAGNOSIS\r\n007;Yes\r\nÉ B.png;NO\r\n9; no \r\n",
        "Clinic, March\n\n\tfilename\t\tglaucoma\n\t7\t\t1.0\n\t\t\t\n\té b\t\t0\n\t9.jpg\t\t0\n",
        "id,path,class\n1,C:\\scans\\a\\007.jpg,RG\n2,.\\a\\é b.PNG,NRG\n3,b\\9.jpg,NRG\n",
        "file,label,iop\n,,(mmHg)\n007,1,12\né b,0,13\n9,0,20\nTotal,1,\n",
        "sep=;\nimage;label;\n007.JPG;GON+;\né b;GON-;\n9;GON-;\n9;GON-;\n",
    ],
)
def test_sheets_as_people_save_them(labels, sheet):
    assert labels(sheet) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_sheets_in_excels_encodings(labels, encoding):
    assert labels("file\tlabel\n007\t1\né b\t0\n9\t0\n", encoding=encoding) == EXPECTED


def test_excel_with_a_title_patients_and_parts(labels, tmp_path):
    rows = [["Study", "", "", ""], [""] * 4, ["File", "Label", "Patient ID", "Split"]]
    rows += [[7, True, "004", "Train"], ["é b", False, 4, "val"], [9, False, 5, "TEST"]]
    pd.DataFrame(rows).to_excel(tmp_path / "a.xlsx", header=False, index=False, startcol=1)
    assert labels(tmp_path / "a.xlsx") == EXPECTED
    found = [(entry.patient, entry.split) for entry in labels.entries]
    assert found == [("4", "train"), ("4", "validation"), ("5", "test")]


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("file,label\n007,suspect\n", r"suspect \(row 2\).*--treat"),
        ("file,label\n007,2\n", "--treat"),
        ("file,label\n007,-1\n", "--treat"),
        ("file,label\n007,glaucoma?\n", "--treat"),
        ("file,label\n007,1\n007.jpg,0\n", "twice.*row 3.*--skip-unclear"),
        ("file,label\n007,1\ngone.jpg,0\n", "No such file.*gone.jpg"),
        ("file,label\n007,\n", "No label"),
        ("file,label\n", "no rows"),
        ("file,label,diagnosis\n007,1,0\n", "--label-column"),
        ("picture id,verdict\n007,1\n", "--label-column"),
    ],
)
def test_what_is_unclear_is_named_with_its_option(labels, sheet, message):
    with pytest.raises(InputError, match=message):
        labels(sheet)


def test_the_options_settle_it(labels):
    sheet = "x,verdict\n007,Suspect\né b,1\né b,0\n9,0\ngone,1\n"
    options = {"file_column": "X", "label_column": "verdict", "skip_unclear": True}
    found = labels(sheet, treat=("suspect=glaucoma",), **options)
    assert found == {"a/007.jpg": 1, "a/é b.PNG": None, "b/9.jpg": 0}


def test_a_name_in_two_folders_needs_its_folder(labels):
    files = {"a/x.jpg": 1, "b/x.jpg": 0}
    assert labels("file,label\nold\\a\\x,1\nB/x.jpg,0\n", files) == files
    with pytest.raises(InputError, match="several files"):
        labels("file,label\nx.jpg,1\n", files)


def test_a_missing_file_never_borrows_a_namesake_in_another_folder(labels):
    with pytest.raises(InputError, match="No such file"):
        labels("file,label\na/x.jpg,1\nb/y.jpg,0\n", {"a/z.jpg": 1, "b/x.jpg": 0, "b/y.jpg": 0})


def test_class_folders_under_parts_and_above_patients(labels):
    files = {"Test/GON+/a.jpg": 1, "Train/Non-Glaucoma/1/a.jpg": 0, "val/1/a.jpg": 1}
    assert labels(files=files) == files
    assert [entry.split for entry in labels.entries] == ["test", "train", "validation"]


def test_a_third_class_folder_is_never_guessed(labels):
    files = {"cataract/a.jpg": None, "glaucoma/a.jpg": 1, "normal/a.jpg": 0}
    with pytest.raises(InputError, match=r"cataract.*--treat"):
        labels(files=files)
    assert labels(files=files, treat=("Cataract=ignore",)) == files
