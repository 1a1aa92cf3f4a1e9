import numpy as np
import pandas as pd
import pytest

import pipeline
from pipeline import InputError, Labelling
from pipeline.datasets.sources import open_dataset
from pipeline.storage.workspace import DatasetFolder

FILES = [f"IMG_{number:04}.jpg" for number in range(24)]
PAIRS = [f"K{1000 + number // 2}" for number in range(24)]
LABELS = [number // 2 % 2 for number in range(24)]


@pytest.fixture
def patients(tmp_path):
    def read(files=FILES, columns=None, **options):
        for name in files:
            (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "in" / name).touch()
        if columns is not None:
            options["sheet"] = tmp_path / "labels.csv"
            table = pd.DataFrame({"file": files, "label": LABELS, **columns})
            table.to_csv(options["sheet"], index=False)
        dataset = open_dataset(str(tmp_path / "in"), tmp_path, Labelling(**options))
        return [one.patient for one in dataset.acquisitions()]

    return read


def numbered(patients):
    return pd.factorize(pd.Series(patients))[0].tolist()


@pytest.mark.parametrize("header", ["Patient Name", "Pt ID", "PATIENT_NO", "MRN", "Subject #"])
def test_the_usual_headers_name_patients(patients, header):
    assert numbered(patients(columns={header: PAIRS})) == numbered(PAIRS)


def test_merged_cells_saved_as_csv_keep_their_patient(patients):
    merged = [cell if row % 2 == 0 else "" for row, cell in enumerate(PAIRS)]
    assert numbered(patients(columns={"patient": merged})) == numbered(PAIRS)


@pytest.mark.parametrize("header", ["Case", "Akte", "study_ref", ""])
def test_an_unknown_column_of_patients_is_a_question(patients, header):
    with pytest.raises(InputError, match="--patient-column") as error:
        patients(columns={header: PAIRS})
    named = str(error.value).split('"')[1]
    if header:
        assert numbered(patients(columns={header: PAIRS}, patient_column=named)) == numbered(PAIRS)
    assert not any(patients(columns={header: PAIRS}, patient_column="none"))


def test_clinical_columns_raise_no_question(patients):
    rng = np.random.default_rng(0)
    columns = {"Age": rng.integers(40, 60, 12).repeat(2), "IOP": rng.integers(10, 25, 24)}
    columns |= {"MD": rng.normal(size=12).round(1).repeat(2), "camera": ["a", "b"] * 12}
    assert not any(patients(columns=columns | {"row": range(24)}))


def test_placeholders_are_nobody(patients):
    cells = ["N/A", "000000", "REMOVED", "unknown", "-", "0", *PAIRS[6:]]
    assert [bool(one) for one in patients(columns={"patient": cells})[:7]] == [False] * 5 + [
        True
    ] * 2


def test_a_patient_is_one_across_class_and_split_folders(patients):
    files = ["test/normal/1/right.jpg", "train/glaucoma/1/left.jpg", "train/glaucoma/13/left.jpg"]
    assert patients(files) == ["1", "1", "13"]


def test_the_manifest_says_how_and_keeps_the_other_columns(eyes, artifacts, tmp_path):
    files = sorted(path.relative_to(eyes) for path in eyes.rglob("*.jpg"))
    table = pd.DataFrame({"file": files, "label": [path.parent for path in files], "Pt ID": PAIRS})
    table.assign(MD=[f"-{n}.5" for n in range(24)]).to_csv(tmp_path / "a.csv", index=False)
    labelling = Labelling(sheet=tmp_path / "a.csv")
    folder = DatasetFolder(pipeline.extract(eyes, [], artifacts=artifacts, labelling=labelling))
    images = folder.usable()
    assert "from the table for 24 of 24" in folder.metadata().patients
    assert (images.groupby(np.arange(24) // 2)["split"].nunique() == 1).all()
    assert folder.sheet_columns(images[3:5]).to_dict("list") == {"MD": ["-3.5", "-4.5"]}
    assert "K100" not in (folder.path / "images.csv").read_text()
