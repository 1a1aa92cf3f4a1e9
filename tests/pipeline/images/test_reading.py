import io
import struct
import subprocess
import sys
import zlib
from contextlib import suppress
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from pipeline import read_photo
from pipeline.core.errors import UnreadableImageError
from pipeline.images.reading import decoded, decodes_whole
from tests.helpers import ROOT, save
from tests.pipeline.images.encodings import ENCODINGS, deep, jpeg, pillow, tiff

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # decoders remark on damaged files


@pytest.fixture(scope="module")
def picture(retina):
    return np.ascontiguousarray(retina[200:440, 20:340])


def difference(path, picture):
    return np.abs(read_photo(path).pixels.astype(int) - picture).mean()


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    def write(data):
        path.write_bytes(data)
        return path

    path = tmp_path_factory.mktemp("reading") / "no-ending"
    return write


@pytest.mark.parametrize("name", ENCODINGS)
@settings(max_examples=4)
@given(top=st.integers(240, 300), height=st.integers(64, 99), width=st.integers(100, 160))
def test_one_picture_reads_back_alike_from_every_encoding(file, retina, name, top, height, width):
    encoding = ENCODINGS[name]
    picture = encoding.prepare(retina[top : top + height, 40 : 40 + width])
    assert difference(file(encoding.write(picture)), np.atleast_3d(picture)) <= encoding.loss


@pytest.mark.parametrize("name", ENCODINGS)
def test_a_file_that_was_decoded_beforehand_reads_as_the_file_does(file, picture, name):
    path = file(ENCODINGS[name].write(ENCODINGS[name].prepare(picture)))
    source = decoded(path) if decodes_whole(path) else path
    for side in None, 50, 100:
        np.testing.assert_equal(*(vars(read_photo(one, min_side=side)) for one in (source, path)))


@pytest.mark.parametrize("name", ENCODINGS)
def test_a_file_cut_anywhere_is_refused_or_the_same_picture(file, picture, name):
    data = ENCODINGS[name].write(ENCODINGS[name].prepare(picture[80:170, 40:160]))
    whole = read_photo(file(data)).pixels
    lengths = np.random.default_rng(0).integers(len(data), size=20)
    for length in [*lengths, *range(0, 600, 47), len(data) - 1, len(data) - 9]:
        with suppress(UnreadableImageError):
            assert np.array_equal(read_photo(file(data[:length])).pixels, whole), length


@pytest.mark.parametrize("name", ENCODINGS)
def test_changed_bytes_are_refused_wherever_the_format_can_tell(file, picture, name):
    """In the other formats they may change the picture, but they never crash the reader."""
    data = ENCODINGS[name].write(ENCODINGS[name].prepare(picture[80:170, 40:160]))
    whole, rng = read_photo(file(data)).pixels, np.random.default_rng(0)
    for at in [*rng.integers(len(data) - 4, size=10), *rng.integers(min(len(data), 500), size=5)]:
        with suppress(UnreadableImageError):
            pixels = read_photo(file(data[:at] + rng.bytes(4) + data[at + 4 :])).pixels
            assert (pixels.dtype, pixels.shape[2]) == (np.uint8, 3)
            assert not name.startswith("png") or np.array_equal(pixels, whole), at


def test_a_phones_heic_is_read_upright(file, picture):
    """The sample is `picture`, stored on its side by libheif's encoder."""
    data = Path(__file__).with_name("turned.heic").read_bytes()
    assert difference(file(data), picture) < 2
    with pytest.raises(UnreadableImageError, match="cut short"):
        read_photo(file(data[:-500]))


@pytest.mark.parametrize("kind", ["TIFF", "PNG", "WEBP"])
def test_a_second_picture_in_the_file_is_refused_by_name(file, picture, kind):
    second = [Image.fromarray(picture[::-1])]
    with pytest.raises(UnreadableImageError, match="series of frames or pages"):
        read_photo(file(pillow(picture, kind, save_all=True, append_images=second)))


def test_unsupported_kinds_are_named(file, picture):
    with tifffile.TiffWriter(raw := io.BytesIO()) as writer:
        writer.write(picture[::2, ::2], subfiletype=1, subifds=1)
        writer.write(picture[..., 1].astype(np.uint16), photometric="cfa")
    for data, name in {raw.getvalue(): "camera raw", pillow(picture, "GIF"): "GIF"}.items():
        with pytest.raises(UnreadableImageError, match=f"{name} files are not supported"):
            read_photo(file(data))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
def test_every_orientation_is_undone_as_pillow_would(file, picture, orientation, mode):
    image = Image.fromarray(picture).convert(mode)
    image.getexif()[274] = orientation
    upright = np.asarray(ImageOps.exif_transpose(image).convert("RGB"))
    stored = tiff(np.asarray(image), extratags=[(274, "H", 1, orientation)])
    assert np.array_equal(read_photo(file(stored)).pixels, upright)
    assert np.array_equal(read_photo(image).pixels, upright)


@pytest.mark.parametrize(
    "block",
    [
        b"\xff\xe1\x00\x20Exif\0\0" + b"x" * 24,
        b"\xff\xe1\x00\x12Exif\0\0II*\0\x08\0\0\0\xff\xff",
        b"\xff\xe2\x00\x0fICC_PROFILE\0\x01",
        b"\xff\xe2\x00\x14ICC_PROFILE\0\x05\x02abcd",
        b"\xff\xe0\x00\x07JFIF\0",
        b"stray bytes",
    ],
)
def test_bad_metadata_neither_spoils_a_jpeg_nor_hides_a_cut(file, picture, block):
    sound = jpeg(picture)
    odd = sound[:20] + block + sound[20:]
    expected = read_photo(file(sound), min_side=100).pixels
    assert np.array_equal(read_photo(file(odd), min_side=100).pixels, expected)
    with pytest.raises(UnreadableImageError, match="cut short"):
        read_photo(file(odd[: len(odd) // 2] + b"\xff\xd9"))


@pytest.mark.parametrize("options", [{}, {"lossless": True}])
def test_a_patched_up_12_bit_jpeg_is_refused(file, picture, options):
    data = imagecodecs.jpeg8_encode(deep(picture, 12), bitspersample=12, **options)
    with pytest.raises(UnreadableImageError, match="cut short"):
        read_photo(file(data[: len(data) // 2] + b"\xff\xd9"))


def test_a_jpeg_whose_decoder_lost_step_is_refused(file, picture):
    data = jpeg(picture)
    middle = len(data) // 2
    with pytest.raises(UnreadableImageError, match="damaged"):
        read_photo(file(data[:middle] + data[middle - 900 :]))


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


@pytest.mark.parametrize(("white", "peak"), [(1, 1), (1, 1.004), (1, 1.2), (255, 256), (255, 290)])
def test_floats_may_overshoot_as_they_do_after_resampling(picture, white, peak):
    values = picture * (white / 255)
    values[0, 0], values[0, 1] = peak, -0.05 * white
    pixels = read_photo(values).pixels
    assert np.array_equal(pixels[1:], picture[1:])
    assert pixels[0, :2, 0].tolist() == [255, 0]


def test_arrays_that_are_no_plain_picture_are_refused_with_the_cause(picture):
    for array, cause in [
        (picture.transpose(2, 0, 1), "shape"),
        (picture / 127.5 - 1, "values run from -"),
        (picture * np.nan, "values run from nan"),
    ]:
        with pytest.raises(UnreadableImageError, match=cause):
            read_photo(array)


def test_reading_a_jpeg_loads_no_other_decoder(file, picture):
    script = "import sys, pipeline; pipeline.read_photo(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, file(jpeg(picture))], cwd=ROOT)
    assert not {b"pydicom", b"tifffile", b"imagecodecs", b"pi_heif"} & set(loaded.split())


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
