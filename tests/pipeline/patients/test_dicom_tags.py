import numpy as np

import pipeline
from tests.helpers import dicom, save_dicom


def test_tags_pair_the_eyes_and_identify_nobody(tmp_path, retina):
    person = {"PatientID": "MRN4471", "PatientName": "Doe^Jane", "PatientBirthDate": "19510203"}
    for name, side, pixels in ("1", "L", retina), ("2", "R", np.fliplr(retina)):
        save_dicom(tmp_path / "in" / name, dicom(pixels, ImageLaterality=side, **person))
    results = pipeline.screen(tmp_path / "in", tmp_path / "out", masks=True)
    assert results["eye"].tolist() == ["left", "right"]
    assert results["patient"].nunique() == 1
    assert (results["vcdr_asymmetry"] < 0.03).all()
    written = b"".join(p.read_bytes() for p in (tmp_path / "out").rglob("*") if p.is_file())
    assert not any(secret.encode() in written for secret in person.values())
