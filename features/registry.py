"""Every extractor by name. A line here makes every command offer it."""

import re
from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import entry_points
from pathlib import Path

import numpy as np

from features.errors import ExtractorError
from features.extractors.backbones import Backbone
from features.extractors.networks import Deep
from features.extractors.own import Clinical, Function, Tabular
from features.extractors.ratios import Handcrafted, Learned
from features.extractors.screening import Appearance, Screening
from features.networks import pretrained
from features.recipe import Extractor
from features.training.augmentation import Augmentation

SCREENING = "screening"
_INCEPTION = Deep(
    builder="inception.inception", size=299, stride=32, first_size=171,
    pretrained=pretrained.INCEPTION_V3, frozen_through="mixed4", best_by="validation_auc",
)  # fmt: skip
_TRAINED_INCEPTION = replace(_INCEPTION, must_train=True, epochs=3, patience=2)
_PAPER_AUGMENTATION = Augmentation(degrees=40, shear_degrees=0.2, zoom=0.2, brightness=0.5)
_ATTENTION_CNN = Deep(
    builder="attention_cnn.attention_cnn", size=256, stride=32, must_train=True, epochs=20,
    patience=20, learning_rate=1e-3, augmentation=_PAPER_AUGMENTATION,
)  # fmt: skip

EXTRACTORS: dict[str, Extractor] = {
    "cdr": Handcrafted(),
    "cdr-learned": Learned(),
    "inception": _INCEPTION,
    "inception-mixed7": replace(_INCEPTION, builder="inception.inception_mixed7", stride=16),
    "inception-cbam": replace(_TRAINED_INCEPTION, builder="inception.inception_cbam"),
    "inception-dense": replace(_TRAINED_INCEPTION, builder="inception.inception_dense"),
    "attention-cnn": replace(
        _ATTENTION_CNN, epochs=60, patience=40,
        augmentation=replace(_PAPER_AUGMENTATION, mirror=True, fades=True),
    ),
    "attention-cnn-paper": _ATTENTION_CNN,
    "alexnet": Deep(
        builder="alexnet.alexnet", size=224, stride=16, pretrained=pretrained.ALEXNET,
        must_train=True, epochs=20, patience=10, batch_size=32, augmentation=_PAPER_AUGMENTATION,
    ),
    "resnet50": Deep(
        builder="resnet.resnet50", size=224, pretrained=pretrained.RESNET_50,
        frozen_through="stage3", epochs=5, augmentation=_PAPER_AUGMENTATION,
    ),
    "dinov2": Deep(
        builder="dinov2.dinov2", size=224, pretrained=pretrained.DINOV2_SMALL,
        frozen_through="block7", learning_rate=3e-5, crop="disc", convolutional=False,
    ),
    SCREENING: Screening(),
    "appearance": Appearance(),
    "clinical": Clinical(),
}  # fmt: skip
DEFAULT_EXTRACTORS = ("cdr", "inception", "inception-cbam")
# A user's own file is an extractor that has the file's name.
BY_ENDING: dict[str, Extractor] = {
    **dict.fromkeys((".csv", ".tsv", ".xlsx", ".npz"), Tabular()),
    **dict.fromkeys((".keras", ".h5"), Backbone(scaling="none")),
    ".onnx": Backbone(scaling="imagenet"),
}
PLUGINS = "glaucoma.extractors"  # the group of entry points
_BUILT_IN = frozenset(EXTRACTORS)


def extractor(name: str) -> Extractor:
    """Return the extractor of this name."""
    if is_file_name(name):
        return BY_ENDING[Path(name).suffix.lower()]
    if name not in EXTRACTORS:
        for plugin in entry_points(group=PLUGINS, name=name):
            register(name, plugin.load())
    if name not in EXTRACTORS:
        raise ExtractorError(
            f"No extractor is called {name!r}. Use {', '.join(EXTRACTORS)}, a file that ends in "
            f"{', '.join(BY_ENDING)}, or register your own first."
        )
    return EXTRACTORS[name]


def register(
    name: str, features: Extractor | Callable[[np.ndarray], np.ndarray], *, version: int = 1
) -> None:
    """Add an extractor of your own, for as long as this Python process runs.

    Parameters
    ----------
    name : str
        What to call it, in lower-case letters, digits, hyphens and underscores.
    features : callable or Extractor
        A function from an RGB array to a vector of fixed length. Several threads call it at once.
        It may raise `cdr.errors.MeasurementError` for a photograph that it cannot measure.
    version : int, default=1
        Raise it when something that the function calls or loads has changed. A change to the
        function's own code is noticed without that.

    Examples
    --------
    >>> import numpy, pipeline
    >>> pipeline.register("mean-colour", lambda image: image.mean(axis=(0, 1)))
    >>> folder = pipeline.extract("eyes", "mean-colour")
    >>> numpy.load(folder / "features" / "mean-colour.npz")["X"].shape
    (24, 3)
    """
    if name in _BUILT_IN or not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", name):
        raise ExtractorError(
            f"{name!r} is taken, or holds more than lower-case letters, digits, - and _."
        )
    EXTRACTORS[name] = features if isinstance(features, Extractor) else Function(features, version)


def is_file_name(name: str) -> bool:
    """Tell whether a name is that of a user's table or network."""
    return Path(name).suffix.lower() in BY_ENDING


def joined(name: str) -> list[str]:
    """Return the parts of "A+B". A plus sign in the path of an existing file joins nothing."""
    first, *rest = pieces = name.split("+")
    for count in range(len(pieces), 1, -1):
        if is_file_name(path := "+".join(pieces[:count])) and Path(path).is_file():
            first, rest = path, pieces[count:]
            break
    return [first, *(joined("+".join(rest)) if rest else [])]


def cache_name(part: str) -> str:
    """Return what the cache of one extractor, or of one file, is called."""
    return (re.sub("[+@]", "-", Path(part).name) if is_file_name(part) else part).lower()
