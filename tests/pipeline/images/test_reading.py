import io
import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from pipeline import read_photo
from pipeline.core.errors import UnreadableImageError
from tests.helpers import ROOT, save


@pytest.fixture(scope="module")
def picture(retina):
    return np.ascontiguousarray(retina[200:440, 20:340])


def difference(path, picture):
    return np.abs(read_photo(path).pixels.astype(int) - picture).mean()


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        *((name, "RGB", {}) for name in ("a.JPG", "a.png", "a.TIF", "a.bmp", "a.webp", "a.jp2")),
        ("progressive.jpg", "RGB", {"progressive": True}),
        ("cmyk.jpg", "CMYK", {}),
        ("cmyk.tif", "CMYK", {}),
        ("alpha.png", "RGBA", {}),
        ("palette.png", "P", {}),
        ("really-png.jpg", "RGB", {"format": "PNG"}),
    ],
)
def test_every_format_gives_the_same_picture(tmp_path, picture, name, mode, options):
    image = Image.fromarray(picture)
    image = image.quantize() if mode == "P" else image.convert(mode)
    image.save(tmp_path / name, **options, **({} if "tif" in name.lower() else {"quality": 95}))
    assert difference(tmp_path / name, np.asarray(image.convert("RGB"))) < 1.5


@pytest.mark.parametrize("ending", [".png", ".tif", ".jp2"])
@pytest.mark.parametrize("white", [4095, 65535])
def test_deep_colour_is_scaled_by_the_bits_in_use(tmp_path, picture, ending, white):
    deep = np.round(picture * (white / 255)).astype(np.uint16)
    lossless = [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000] if ending == ".jp2" else []
    cv2.imwrite(str(tmp_path / f"a{ending}"), deep[..., ::-1], lossless)
    assert difference(tmp_path / f"a{ending}", picture) < 0.1


@pytest.mark.parametrize("order", "<>")
def test_deep_tiff_in_either_byte_order(tmp_path, picture, order):
    for name, pixels in {"colour.tif": picture, "grey.tif": picture[..., 1:2]}.items():
        tifffile.imwrite(tmp_path / name, pixels.squeeze().astype(np.uint16) * 257, byteorder=order)
        assert difference(tmp_path / name, pixels) == 0


@pytest.mark.parametrize("ending", [".jpg", ".png", ".tif", ".webp"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_exif_rotation_is_undone(tmp_path, picture, ending, orientation, turns):
    exif = Image.Exif()
    exif[274] = orientation
    path = tmp_path / f"a{ending}"
    Image.fromarray(np.rot90(picture, turns)).save(path, exif=exif)
    assert difference(path, picture) < 3
    assert (read_photo(path, min_side=50).width, read_photo(path, min_side=50).height) == (320, 240)


def test_reduced_decoding_matches_across_formats(tmp_path, picture):
    jpeg, png = (read_photo(save(tmp_path / n, picture), min_side=100) for n in ("a.jpg", "a.png"))
    assert jpeg.pixels.shape == png.pixels.shape == (120, 160, 3)
    assert np.abs(jpeg.pixels.astype(int) - png.pixels).mean() < 1.5


def test_arrays_of_floats_are_taken(picture):
    assert (read_photo(picture / 255).pixels == picture).all()
    with pytest.raises(UnreadableImageError, match="shape"):
        read_photo(picture.transpose(2, 0, 1))


@given(st.sampled_from(["JPEG", "PNG", "TIFF", "BMP", "WEBP", "JPEG2000"]), st.floats(0, 0.95))
@pytest.mark.filterwarnings("ignore")
def test_a_file_cut_anywhere_is_refused(tmp_path_factory, picture, kind, share):
    whole, path = io.BytesIO(), tmp_path_factory.mktemp("cut") / "a.jpg"
    Image.fromarray(picture).save(whole, kind)
    path.write_bytes(whole.getvalue()[: int(share * len(whole.getvalue()))])
    with pytest.raises(UnreadableImageError):
        read_photo(path)


@pytest.mark.parametrize("tail", [b"\xff\xd9", bytes(30_000)], ids=["end marker", "zeros"])
def test_a_cut_jpeg_is_refused_even_when_patched_up(tmp_path, picture, tail):
    data = save(tmp_path / "a.jpg", picture).read_bytes()
    (tmp_path / "a.jpg").write_bytes(data[: len(data) // 2] + tail)
    with pytest.raises(UnreadableImageError, match="cut short"):
        read_photo(tmp_path / "a.jpg")


def test_a_cameras_stray_bytes_are_forgiven(tmp_path, picture):
    data = save(tmp_path / "a.jpg", picture).read_bytes()
    (tmp_path / "a.jpg").write_bytes(data[:-2] + bytes(20) + data[-2:] + b"maker's notes")
    assert difference(tmp_path / "a.jpg", picture) < 1.5


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on address space")
def test_a_huge_image_is_refused_from_its_header(tmp_path, picture):
    data = bytearray(save(tmp_path / "a.png", picture).read_bytes())
    data[16:24] = struct.pack(">II", 40_000, 40_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    script = (
        "import resource, sys; from pipeline import read_photo;"
        "used = int(open('/proc/self/statm').read().split()[0]) * resource.getpagesize();"
        "resource.setrlimit(resource.RLIMIT_AS, (used + 10**8,) * 2); read_photo(sys.argv[1])"
    )
    command = [sys.executable, "-c", script, tmp_path / "a.png"]
    assert (
        b"limit of 150 megapixels" in subprocess.run(command, capture_output=True, cwd=ROOT).stderr
    )
