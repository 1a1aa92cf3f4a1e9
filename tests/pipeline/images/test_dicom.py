import io

import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid
from pydicom.pixels import convert_color_space

import pipeline
from pipeline.core.errors import UnreadableImageError
from pipeline.images.dicom import OPHTHALMIC, NotAPhotographError, is_photograph, read_header
from tests.helpers import dicom, save_dicom


def as_jpeg(rgb):
    dataset, encoded = dicom(rgb), io.BytesIO()
    Image.fromarray(rgb).save(encoded, "JPEG", quality=95, subsampling="4:2:2")
    dataset.PixelData = pydicom.encaps.encapsulate([encoded.getvalue()])
    dataset["PixelData"].VR = "OB"
    dataset.PhotometricInterpretation = "YBR_FULL_422"
    dataset.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
    return dataset


def as_jpeg_2000(rgb, photometric, bits=8):
    dataset = dicom(rgb if bits == 8 else rgb.astype(np.uint16) * 257, bits=bits)
    pixels, dataset.PhotometricInterpretation = dataset.pixel_array, photometric
    return dataset.compress(uid.JPEG2000Lossless, pixels) or dataset


COLOUR = {
    "rgb": dicom,
    "ybr": lambda rgb: dicom(convert_color_space(rgb, "RGB", "YBR_FULL"), "YBR_FULL"),
    "12 bits": lambda rgb: dicom(rgb.astype(np.uint16) * 16, bits=12),
    "12 bits called 16": lambda rgb: dicom(rgb.astype(np.uint16) * 16, bits=16),
    "16 bits": lambda rgb: dicom(rgb.astype(np.uint16) * 257, bits=16),
    "jpeg": as_jpeg,
    "jpeg 2000": lambda rgb: as_jpeg_2000(rgb, "RGB"),
    "jpeg 2000 ybr": lambda rgb: as_jpeg_2000(rgb, "YBR_RCT"),
    "jpeg 2000 16 bits": lambda rgb: as_jpeg_2000(rgb, "RGB", 16),
}


@pytest.mark.parametrize("kind", COLOUR)
def test_colour_is_converted_exactly_once(tmp_path, retina, kind):
    photo = pipeline.read_photo(save_dicom(tmp_path / "IM0001", COLOUR[kind](retina)))
    assert np.abs(photo.pixels.astype(int) - retina).mean() < 1.5


def test_monochrome_of_either_polarity(tmp_path, retina):
    green = retina[..., 1]
    for dataset in dicom(green, "MONOCHROME2"), dicom(255 - green, "MONOCHROME1"):
        assert (
            pipeline.read_photo(save_dicom(tmp_path / "a.dcm", dataset)).pixels[..., 0] == green
        ).all()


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
