"""Everything that decides an extractor's numbers, and what an extractor must offer."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from features.disc.bundle import FIRST_BUNDLE, Bundle
from features.inference.precision import Precision

Crop = Literal["none", "disc"]
Scaling = Literal["imagenet", "unit", "symmetric", "none"]


# The names of these fields are stored in users' caches and models.
@dataclass(frozen=True, kw_only=True)
class Recipe:
    """An extractor's settings. Whatever is None takes the extractor's own default.

    Parameters
    ----------
    name : str
        The extractor, as `glaucoma extractors` lists it, or the path of a table of features or of
        an ONNX or Keras network. "A+B" joins two.
    crop : {"none", "disc"}, optional
        Whether a network sees the whole photograph or a crop of two disc diameters.
    equalise : bool, optional
        Whether to equalise the histogram of brightness.
    standardise : bool, default=False
        Whether to give each colour channel the same middle and spread in every image.
    epochs : int, optional
        How long to train. 0 leaves a pretrained network frozen.
    batch_size : int, optional
        The number of images in a step of training.
    learning_rate : float, optional
        The highest learning rate of the schedule.
    grid : bool, default=False
        Choose among nine batch sizes and learning rates on the validation images.
    all_layers : bool, default=False
        Fine-tune the early layers too.
    progressive : bool, default=False
        Train InceptionV3 on small images that grow to the full size, which shortens an epoch.
    start : str, optional
        A folder that `pretrain` wrote, to train on from. It settles the preparation too.
    seed : int, default=0
        The seed of training.
    weights : str, optional
        A folder of pretrained weights, in place of those on huggingface.co.
    disc_weights : str, optional
        The bundle that finds the disc: a name such as "v1", or a folder that `retrain` wrote.
    precision : {"auto", "float32"}, default="auto"
        "auto" computes in bfloat16 where the processor has it.
    int8 : bool, default=False
        Run a convolutional network in 8-bit integers, which is faster and less exact.
    clinical : tuple of str, default=()
        The label sheet's columns that `clinical` takes. By default, those of numbers, and the sex.
    scaling : {"imagenet", "unit", "symmetric", "none"}, optional
        What your own network expects: ImageNet's mean and spread, 0 to 1, -1 to 1, or 0 to 255.
        The default is "imagenet" for ONNX and "none" for Keras.
    file : str, optional
        The full path of your own table or network, which is filled in from `name`.

    Examples
    --------
    >>> import pipeline
    >>> recipe = pipeline.Recipe(name="cdr-learned", disc_weights="v1")
    >>> folder = pipeline.extract("eyes", [recipe])
    >>> (folder / "features" / "cdr-learned.npz").exists()
    True
    """

    name: str
    crop: Crop | None = None
    equalise: bool | None = None
    standardise: bool = False
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    grid: bool = False
    all_layers: bool = False
    progressive: bool = False
    start: str | None = None
    seed: int = 0
    weights: str | None = None
    disc_weights: str | None = None
    precision: Precision = "auto"
    int8: bool = False
    clinical: tuple[str, ...] = ()
    scaling: Scaling | None = None
    file: str | None = None

    @property
    def bundle(self) -> Bundle:
        """The bundle of a completed recipe. Only those that 0.2.0 stored do not name theirs."""
        return Bundle.open(self.disc_weights or FIRST_BUNDLE)


@dataclass(frozen=True)
class Vector:
    """One photograph's features, with a trained network's own probability of glaucoma."""

    values: np.ndarray
    softmax: float | None = None


class Extractor(ABC):
    """Turns a photograph into a vector. Only `load` may import or compile anything slow.

    Attributes
    ----------
    version : int
        Raise it when a change to the code changes the vectors. Caches of another version are then
        extracted again, and models fitted on them are refused.
    columns : tuple of str
        The features' names, where they have any.
    runs_networks : bool
        Whether the vectors depend on the inference runtime and its precision.

    Examples
    --------
    >>> import numpy
    >>> class MeanColour(Extractor):
    ...     columns = ("red", "green", "blue")
    ...
    ...     def load(self, recipe, trained):
    ...         return lambda image: Vector(image.mean(axis=(0, 1)))
    >>> extract = MeanColour().load(Recipe(name="mean-colour"), None)
    >>> extract(numpy.full((64, 64, 3), (160, 80, 40))).values
    array([160.,  80.,  40.])
    """

    version: int = 1
    columns: tuple[str, ...] = ()
    runs_networks: bool = False

    @abstractmethod
    def load(self, recipe: Recipe, trained: Path | None) -> Callable[[np.ndarray], Vector]:
        """Return a function of an RGB image. It raises `MeasurementError` rather than guess."""

    def complete(self, recipe: Recipe) -> Recipe:
        """Return `recipe` with defaults filled in, and without what does not matter here."""
        return Recipe(name=recipe.name)

    def identity(self, recipe: Recipe) -> str:
        """Return a key for the weights that the extractor starts from, by their content."""
        return "1"  # what format 1 stored for an extractor without weights

    def min_side(self, recipe: Recipe) -> int | None:
        """Return how small a photograph may be decoded at no loss, or None for its full size."""
        return None

    def uses_bundle(self, recipe: Recipe) -> bool:
        """Tell whether a bundle's networks, which were trained on public sets, take part."""
        return False
