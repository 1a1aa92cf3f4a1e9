"""Every extractor by name. A line here makes every command offer it."""

from dataclasses import replace

from features.errors import ExtractorError
from features.extractors.networks import Deep
from features.extractors.ratios import Handcrafted, Learned
from features.networks import pretrained
from features.recipe import Extractor
from features.training.augmentation import Augmentation

_INCEPTION = Deep(
    builder="inception.inception", size=299, pretrained=pretrained.INCEPTION_V3,
    frozen_through="mixed4", best_by="validation_auc",
)  # fmt: skip
_TRAINED_INCEPTION = replace(_INCEPTION, must_train=True, epochs=3, patience=2)
_PAPER_AUGMENTATION = Augmentation(degrees=40, shear_degrees=0.2, zoom=0.2, brightness=0.5)
_ATTENTION_CNN = Deep(
    builder="attention_cnn.attention_cnn", size=256, must_train=True, epochs=20, patience=20,
    learning_rate=1e-3, augmentation=_PAPER_AUGMENTATION,
)  # fmt: skip

EXTRACTORS: dict[str, Extractor] = {
    "cdr": Handcrafted(),
    "cdr-learned": Learned(),
    "inception": _INCEPTION,
    "inception-mixed7": replace(_INCEPTION, builder="inception.inception_mixed7"),
    "inception-cbam": replace(_TRAINED_INCEPTION, builder="inception.inception_cbam"),
    "inception-dense": replace(_TRAINED_INCEPTION, builder="inception.inception_dense"),
    "attention-cnn": replace(
        _ATTENTION_CNN, epochs=60, patience=40,
        augmentation=replace(_PAPER_AUGMENTATION, mirror=True, fades=True),
    ),
    "attention-cnn-paper": _ATTENTION_CNN,
    "alexnet": Deep(
        builder="alexnet.alexnet", size=224, pretrained=pretrained.ALEXNET, must_train=True,
        epochs=20, patience=10, batch_size=32, augmentation=_PAPER_AUGMENTATION,
    ),
    "resnet50": Deep(
        builder="resnet.resnet50", size=224, pretrained=pretrained.RESNET_50,
        frozen_through="stage3", epochs=5, augmentation=_PAPER_AUGMENTATION,
    ),
    "dinov2": Deep(
        builder="dinov2.dinov2", size=224, pretrained=pretrained.DINOV2_SMALL,
        frozen_through="block7", learning_rate=3e-5, crop="disc",
    ),
}  # fmt: skip
DEFAULT_EXTRACTORS = ("cdr", "inception", "inception-cbam")


def extractor(name: str) -> Extractor:
    """Return the extractor of this name."""
    if name not in EXTRACTORS:
        raise ExtractorError(f"No extractor is called {name!r}. Use {', '.join(EXTRACTORS)}.")
    return EXTRACTORS[name]
