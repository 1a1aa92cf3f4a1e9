"""Finding a public set under the data root, or fetching it from its publisher."""

import logging
import re
import shutil
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from filelock import FileLock

from features.files import file_digest
from pipeline.core.errors import MissingDataError
from pipeline.core.files import copy_file
from pipeline.datasets.public import PublicSet
from pipeline.images.discovery import find_files, find_images

log = logging.getLogger(__name__)


def obtain(public: PublicSet, data_root: Path) -> Path:
    """Return the set's folder, downloading the set first if it is not there."""
    if found := present(public, data_root):
        return found
    target = data_root / public.folders[0]
    by_hand = f"Get it from {public.home} and unpack it into {target}, or give --data-root."
    if not (public.archives or public.kaggle):
        raise MissingDataError(f"{target.name} is not in {data_root}. {by_hand}")
    # The set takes its name only when it is whole, so a broken download is never believed.
    staging = data_root / f".partial-{target.name}"
    try:
        data_root.mkdir(parents=True, exist_ok=True)
        with FileLock(data_root / f".{target.name}.lock"):
            if not present(public, data_root):
                log.info("Downloading %s from %s", target.name, public.home)
                shutil.rmtree(staging, ignore_errors=True)
                _fetch(public, staging).replace(target)
                shutil.rmtree(staging, ignore_errors=True)
    except Exception as error:  # network, archive and disk errors all end the same way
        shutil.rmtree(staging, ignore_errors=True)
        raise MissingDataError(
            f"{target.name} is not in {data_root}, and downloading it failed ({error}). {by_hand}"
        ) from error
    return target


def present(public: PublicSet, data_root: Path) -> Path | None:
    """Return the set's folder if it exists and is not empty."""
    folders = (data_root / name for name in public.folders)
    return next((folder for folder in folders if folder.is_dir() and any(folder.iterdir())), None)


def _fetch(public: PublicSet, staging: Path) -> Path:
    unpacked = staging / "unpacked"
    if public.kaggle:
        _from_kaggle(public.kaggle, unpacked)
    else:
        _from_archive(public, unpacked)
        if not public.archive_hash:
            _check_contents(public, unpacked)
    return unpacked


def _from_kaggle(handle: str, unpacked: Path) -> None:
    import kagglehub

    found = Path(kagglehub.dataset_download(handle, output_dir=str(unpacked)))
    # Kaggle's and Colab's notebooks mount the set elsewhere, read-only and only for a while.
    if not found.resolve().is_relative_to(unpacked.resolve()):
        for file in find_files(found):
            copy_file(file, unpacked / file.relative_to(found))


def _from_archive(public: PublicSet, unpacked: Path) -> None:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    downloader = pooch.HTTPDownloader(progressbar=True, hooks={"response": _refuse_challenge})
    failures = []
    for address in public.archives:
        try:
            pooch.retrieve(
                address, public.archive_hash, "archive.zip", unpacked.parent,
                processor=pooch.Unzip(extract_dir=unpacked.name), downloader=downloader,
            )  # fmt: skip
            return
        except (OSError, ValueError) as error:  # the network, or the checksum
            failures.append(f"{urlsplit(address).hostname}: {error}")
    raise OSError("; ".join(failures))


def _refuse_challenge(response: Any, **_: object) -> None:
    if response.status_code == HTTPStatus.ACCEPTED:
        raise OSError("it sent no file, as it does when it wants a browser")


def _check_contents(public: PublicSet, folder: Path) -> None:
    """Check an archive with no published checksum by its own list of them, and by its counts."""
    for listing in folder.rglob("SHA256SUMS.txt"):
        for expected, name in re.findall(r"(?m)^(\w{64}) [ *]?(.+)$", listing.read_text("utf-8")):
            file = listing.parent / name
            if not file.is_file() or file_digest(file) != expected:
                raise ValueError(f"{name} is missing, or does not match the publisher's checksum")
    labels = [entry.label for entry in public.read(folder, find_images(folder))]
    found = labels.count(1), labels.count(0)
    if found not in public.counts:
        raise ValueError(f"{found[0]} glaucoma and {found[1]} normal images are not the whole set")
