"""Fitting the risk score's two voters on one fold's examples."""

from collections.abc import Mapping, Sequence

import numpy as np
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from cdr.errors import MeasurementError
from cdr.geometry import measure
from cdr.window import Window
from classifiers.calibration import even_weights
from classifiers.members import member
from features.disc import appearance
from features.disc.risk import Evidence, Risk, class_embedding, evidence
from features.disc.samples import CLOSE_UP_MARGIN, Example, disc_view
from features.disc.segmentation import segment_within
from features.disc.views import MARGIN
from features.inference.runtime import Network
from features.training.augmentation import Augmentation
from pipeline.core.parallel import in_threads
from pipeline.core.progress import track

# Fixed, not fitted: on its own training images, appearance would seem to deserve every vote.
SHARES = {"geometry": 0.5, "appearance": 0.5}
OTHER_CAMERAS = 2
NUDGE = Augmentation(degrees=12, zoom=0.08, shift=0.03, mirror=True)
DISC_AXES = 96


def fit_risk(examples: Mapping[str, Sequence[Example]], segmenter: Network) -> Risk:
    """Fit both voters, and the span of the training discs."""
    embed = appearance.embedder()
    labelled = [(n, one) for n, many in examples.items() for one in many if one.label is not None]

    def look(index: int) -> list[tuple[int, Evidence, np.ndarray]]:
        example, rng = labelled[index][1], np.random.default_rng(index)
        window = Window.whole(example.close_up).grown(MARGIN / CLOSE_UP_MARGIN)
        found = segment_within(example.close_up, window, segmenter)
        try:
            measured = measure(found.mask())
        except MeasurementError:
            return []
        views = [window.crop(example.close_up, appearance.SIZE)]
        views += [disc_view(example, appearance.SIZE, rng, NUDGE)[0] for _ in range(OTHER_CAMERAS)]
        return [
            (index, evidence(measured, deep), class_embedding(deep)) for deep in map(embed, views)
        ]

    looks = track(in_threads(look, range(len(labelled))), "describing", len(labelled))
    indices, seen, embeddings = zip(*(view for views in looks for view in views), strict=True)
    y = np.array([labelled[index][1].label for index in indices])
    weights = even_weights(y, np.array([labelled[index][0] for index in indices]))
    tensors = _span(np.array(embeddings))
    for voter, share in SHARES.items():
        slope, bias = _linear_voter(np.array([one[voter] for one in seen]), y, weights)
        tensors |= {f"{voter}.weights": share * slope, f"{voter}.bias": share * bias}
    return Risk(tensors)


def _linear_voter(
    X: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Slope and bias on raw features, scaled so that every voter's scores spread alike."""
    scaler = StandardScaler().fit(X)
    scaled = scaler.transform(X)
    strength = min(0.01, 4 / (X.shape[1] * (1 + OTHER_CAMERAS)))
    fitted = member("lr", X.shape, seed=0, C=strength).fit(scaled, y, weights)
    spread = np.sqrt(np.cov(fitted.decision_function(scaled), aweights=weights))
    slope = fitted.coef_[0] / scaler.scale_
    return slope / spread, (fitted.intercept_ - slope @ scaler.mean_) / spread


def _span(embeddings: np.ndarray) -> dict[str, np.ndarray]:
    pca = PCA(min(DISC_AXES, len(embeddings) // 2), random_state=0).fit(embeddings)
    outside = np.linalg.norm(embeddings - pca.inverse_transform(pca.transform(embeddings)), axis=1)
    typical = np.array([np.median(outside)])
    return {"discs.mean": pca.mean_, "discs.axes": pca.components_, "discs.typical": typical}
