"""TIFF: finding the photograph among a file's pages, and what its samples mean."""

import logging
import math
from itertools import islice
from pathlib import Path

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TIFF, TiffFile, TiffPage

from pipeline.core.errors import UnreadableImageError
from pipeline.images.limits import check_single, check_size
from pipeline.images.raster import Colour, Raster, eight_bit

# For each colour space, what its channels mean and how many there are.
COLOURS: dict[int, tuple[Colour, int]] = {
    PHOTOMETRIC.MINISWHITE: ("inverted", 1),
    PHOTOMETRIC.MINISBLACK: ("plain", 1),
    PHOTOMETRIC.PALETTE: ("plain", 1),
    PHOTOMETRIC.RGB: ("plain", 3),
    PHOTOMETRIC.YCBCR: ("ycbcr", 3),
    PHOTOMETRIC.SEPARATED: ("cmyk", 4),
}
RAW = {PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW}
JPEG = {COMPRESSION.JPEG, COMPRESSION.OJPEG}
MAX_PAGES = 32

logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # the file's own row says what is wrong


def read_tiff(path: Path) -> Raster:
    """Decode the one full-size picture of a TIFF file."""
    with TiffFile(path) as tiff:
        page = _photograph(tiff)
        check_size(page.imagewidth, page.imagelength)
        _check_is_supported(page)
        _check_is_whole(page, tiff.filehandle.size)
        try:
            stored = page.asarray(squeeze=False, maxworkers=1, buffersize=2**22)
        except NotImplementedError as error:
            raise UnreadableImageError(f"this kind of TIFF is not supported ({error})") from error
        planes, _, height, width, interleaved = page.shaped
        samples = np.moveaxis(stored[:, 0], 0, 2).reshape(height, width, planes * interleaved)
        return _interpreted(samples, page)


def _photograph(tiff: TiffFile) -> TiffPage:
    pages = [page.aspage() for page in islice(tiff.pages, MAX_PAGES)]
    pages += [sub.aspage() for page in pages for sub in islice(page.pages or (), MAX_PAGES)]
    if any(page.photometric in RAW or page.is_dng for page in pages):
        raise UnreadableImageError("camera raw files are not supported; export a JPEG or TIFF")
    pictures = [page for page in pages if not (page.is_reduced or page.is_mask)]
    if not pictures:
        raise UnreadableImageError("the file is cut short, or holds only a preview")
    largest = max(pictures, key=lambda page: page.imagewidth * page.imagelength)
    # Not every writer marks its thumbnails as such.
    check_single(sum(p.imagedepth for p in pictures if 2 * p.imagewidth > largest.imagewidth + 1))
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    if any(tiff.filehandle.read(tiff.tiff.offsetsize)):
        raise ValueError("a further page is missing")
    return largest


def _check_is_supported(page: TiffPage) -> None:
    if page.photometric not in COLOURS:
        problem = f"the colour space {getattr(page.photometric, 'name', page.photometric)}"
    elif page.compression not in TIFF.DECOMPRESSORS:
        problem = f"the compression {getattr(page.compression, 'name', page.compression)}"
    elif page.samplesperpixel - COLOURS[page.photometric][1] not in (0, 1):
        problem = f"{page.samplesperpixel} channels of {PHOTOMETRIC(page.photometric).name}"
    else:
        return
    raise UnreadableImageError(f"TIFF with {problem} is not supported")


def _check_is_whole(page: TiffPage, file_size: int) -> None:
    """Refuse a file whose gaps the decoder would fill in silence."""
    extents = zip(page.dataoffsets, page.databytecounts, strict=False)
    present = sum(0 < start < start + length <= file_size for start, length in extents)
    if present < math.prod(page.chunked):
        raise ValueError("part of its picture is missing")
    # The decoder drops a tag whose value lies past the end, and goes on with a default.
    has_colours = page.photometric != PHOTOMETRIC.PALETTE or page.colormap is not None
    if "BitsPerSample" not in page.tags or not has_colours:
        raise ValueError("its depth or its palette is missing")


def _interpreted(samples: np.ndarray, page: TiffPage) -> Raster:
    orientation = int(page.tags.valueof("Orientation", 1))
    if page.photometric == PHOTOMETRIC.PALETTE:
        palette = eight_bit(np.asarray(page.colormap).T)
        return Raster(palette.take(samples[..., 0], axis=0), orientation=orientation)
    colour, channels = COLOURS[page.photometric]
    if colour == "ycbcr" and page.compression in JPEG and page.planarconfig == 1:
        colour = "plain"  # the decoder has converted it
    # Associated alpha has been applied already, and an unspecified channel is no alpha.
    if colour == "cmyk" or set(page.extrasamples) - {EXTRASAMPLE.UNASSALPHA}:
        samples = samples[..., :channels]
    return Raster(samples, colour, page.bitspersample, orientation)
