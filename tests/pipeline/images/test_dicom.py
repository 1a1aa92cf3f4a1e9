import numpy as np
import pytest
from pydicom import uid

import pipeline
from pipeline.core.errors import UnreadableImageError
from pipeline.images.dicom import OPHTHALMIC, NotAPhotographError, is_photograph, read_header
from tests.helpers import dicom, save_dicom
from tests.pipeline.images.encodings import ADOBE_YCBCR, framed, jpeg, native, with_header


def read(tmp_path, data, **options):
    (tmp_path / "file").write_bytes(data)
    return pipeline.read_photo(tmp_path / "file", **options).pixels


@pytest.mark.parametrize("tag", ["RGB", "YBR_FULL_422"])
@pytest.mark.parametrize("header", [None, b"", ADOBE_YCBCR], ids=["JFIF", "bare", "Adobe"])
@pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:2"])
def test_a_frame_gives_what_its_jpeg_gives_alone(tmp_path, retina, tag, header, subsampling):
    alone = jpeg(retina, subsampling=subsampling)
    inside = framed(retina, alone if header is None else with_header(alone, header), tag=tag)
    expected = read(tmp_path, alone, min_side=150)
    assert expected.shape == (177, 177, 3)
    assert np.array_equal(read(tmp_path, inside, min_side=150), expected)


def test_a_frame_that_is_cut_short_is_refused(tmp_path, retina):
    stream = jpeg(retina)
    with pytest.raises(UnreadableImageError, match="cut short"):
        read(tmp_path, framed(retina, stream[: len(stream) // 2] + b"\xff\xd9"))


def test_what_is_unsupported_is_not_called_damaged(tmp_path, retina):
    with pytest.raises(UnreadableImageError, match=r"MPEG.* is not supported"):
        read(tmp_path, framed(retina, bytes(100), uid.MPEG4HP41))
    with pytest.raises(UnreadableImageError, match="HSV is not supported"):
        read(tmp_path, native(retina, PhotometricInterpretation="HSV"))


def test_a_wrong_width_is_refused_and_not_sheared(tmp_path, retina):
    with pytest.raises(UnreadableImageError, match="more pixels"):
        read(tmp_path, native(retina, Columns=704))


def test_a_deflated_file_gives_its_tags_even_when_cut_short(tmp_path, retina):
    data = native(retina, syntax=uid.DeflatedExplicitVRLittleEndian, PatientID="12")
    with pytest.raises(UnreadableImageError, match="cut short"):
        read(tmp_path, data[: len(data) // 2])
    header = read_header(tmp_path / "file")
    assert (header.PatientID, "PixelData" in header) == ("12", False)


@pytest.mark.parametrize(
    ("tags", "name", "photograph"),
    [
        ({"SOPClassUID": f"{OPHTHALMIC}.4"}, "OCT", False),
        ({"Modality": "OPT"}, "OCT", False),
        ({"Modality": "CT"}, "CT", False),
        ({"SOPClassUID": uid.EncapsulatedPDFStorage}, "PDF", False),
        ({"SOPClassUID": uid.BasicTextSRStorage, "Modality": "OT"}, "SR", False),
        ({"Modality": "OPV"}, "OPV", False),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "", "FA"]}, "angiogram", False),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "", "ICG"]}, "angiogram", False),
        ({"SOPClassUID": f"{OPHTHALMIC}.5"}, "wide-field", True),
        ({"NumberOfFrames": 2}, "series of frames", True),
    ],
)
def test_other_objects_are_refused_by_name(tmp_path, retina, tags, name, photograph):
    path = save_dicom(tmp_path / "a.dcm", dicom(retina, **tags))
    with pytest.raises(UnreadableImageError, match=name) as refusal:
        pipeline.read_photo(path)
    assert is_photograph(read_header(path)) == photograph
    assert isinstance(refusal.value, NotAPhotographError) != photograph


def test_a_photograph_that_is_cut_short_is_still_one(tmp_path, retina):
    path = save_dicom(tmp_path / "a.dcm", dicom(retina))
    whole = path.read_bytes()
    for length in (132, whole.index(b"OP") + 1, whole.index(b"OP") + 2, len(whole) // 2):
        path.write_bytes(whole[:length])
        assert is_photograph(read_header(path))
        with pytest.raises(UnreadableImageError, match="cut short"):
            pipeline.read_photo(path)
