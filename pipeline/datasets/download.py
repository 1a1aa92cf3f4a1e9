"""Finding a public set under the data root, or fetching it from its publisher."""

import logging
import shutil
from pathlib import Path

from filelock import FileLock

from pipeline.core.errors import MissingDataError
from pipeline.datasets.public import PublicSet

log = logging.getLogger(__name__)


def obtain(public: PublicSet, data_root: Path) -> Path:
    if found := present(public, data_root):
        return found
    target = data_root / public.folders[0]
    by_hand = f"Get it from {public.home} and unpack it into {target}, or give --data-root."
    if not (public.archive or public.kaggle):
        raise MissingDataError(f"{target.name} is not in {data_root}. {by_hand}")
    # The set takes its name only when it is whole, so a broken download is never believed.
    staging = data_root / f".partial-{target.name}"
    try:
        data_root.mkdir(parents=True, exist_ok=True)
        with FileLock(data_root / f".{target.name}.lock"):
            if not present(public, data_root):
                log.info(f"Downloading {target.name} from {public.home}")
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
    folders = (data_root / name for name in public.folders)
    return next((folder for folder in folders if folder.is_dir() and any(folder.iterdir())), None)


def _fetch(public: PublicSet, staging: Path) -> Path:
    unpacked = staging / "unpacked"
    if public.kaggle:
        import kagglehub

        kagglehub.dataset_download(public.kaggle, output_dir=str(unpacked))
    else:
        import pooch

        pooch.get_logger().setLevel("WARNING")
        pooch.retrieve(
            public.archive, public.archive_hash, "archive.zip", staging,
            processor=pooch.Unzip(extract_dir=unpacked.name), progressbar=True,
        )  # fmt: skip
    return unpacked
