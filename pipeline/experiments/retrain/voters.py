"""Fitting a bundle's small models: its two voters, its gradability and the span of its discs."""

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler

from classifiers.calibration import even_weights
from classifiers.members import member
from features.disc.gradability import FAULTS, embedding
from features.disc.quality import Signs
from features.networks.pretrained import Tensors

# Fixed, not fitted: on its own training images, appearance would seem to deserve every vote.
SHARES = {"geometry": 0.5, "appearance": 0.5}
DISC_AXES = 96
SIGN_WEIGHT = 8  # or the few plain measures would drown among a thousand features


def fit_voter(name: str, X: np.ndarray, table: pd.DataFrame) -> Tensors:
    """Return a voter's slope and bias on raw features. Its scores spread by its share."""
    y = table["label"].to_numpy(int)
    weights, scaler = even_weights(y, table["set"].to_numpy()), StandardScaler().fit(X)
    scaled = scaler.transform(X)
    fitted = member("lr", X.shape, seed=0, C=0.03).fit(scaled, y, weights)
    scale = SHARES[name] / np.sqrt(np.cov(fitted.decision_function(scaled), aweights=weights))
    slope = fitted.coef_[0] / scaler.scale_
    bias = fitted.intercept_ - slope @ scaler.mean_
    return {f"{name}.weights": scale * slope, f"{name}.bias": scale * bias}


def fit_gradability(spoiled: np.ndarray) -> Tensors:
    """Return the perceptron of `worst_fault`, given rows of severities and a description."""
    severities, X = np.split(spoiled, [len(FAULTS)], axis=1)
    mean, scale = X.mean(axis=0), X.std(axis=0) + 1e-6
    scale[: len(Signs._fields)] /= SIGN_WEIGHT
    scale *= np.sqrt(X.shape[1]) / 8  # small inputs start the perceptron near its targets
    perceptron = MLPRegressor(
        hidden_layer_sizes=(128,), alpha=0.02, batch_size=min(64, len(X)), random_state=0
    )
    for _ in range(40):
        perceptron.partial_fit((X - mean) / scale, np.c_[severities.max(axis=1), severities])
    (first, second), (first_bias, second_bias) = perceptron.coefs_, perceptron.intercepts_
    return {
        "faults.weights0": first / scale[:, None],
        "faults.bias0": first_bias - (mean / scale) @ first,
        "faults.weights1": second,
        "faults.bias1": second_bias,
    }


def fit_span(tokens: np.ndarray) -> Tensors:
    """Return the main axes of the discs' embeddings, and how far outside them a disc lies."""
    embeddings = np.array([embedding(view) for view in tokens])
    pca = PCA(min(DISC_AXES, len(embeddings) // 2), random_state=0).fit(embeddings)
    outside = np.linalg.norm(embeddings - pca.inverse_transform(pca.transform(embeddings)), axis=1)
    typical = np.array([np.median(outside)])
    return {"discs.mean": pca.mean_, "discs.axes": pca.components_, "discs.typical": typical}
