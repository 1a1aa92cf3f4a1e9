"""The one Grad-CAM (Selvaraju et al. 2017): where a network finds its evidence for glaucoma."""

from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

from features.errors import ExtractorError
from features.networks.parts import LAST_CONVOLUTION


def grad_cam(model: keras.Model) -> Callable[[np.ndarray], np.ndarray]:
    """A function from one prepared image to a coarse map of non-negative heat.

    It follows the score before softmax, since the softmax's gradient vanishes when it is sure.
    """
    if LAST_CONVOLUTION not in {layer.name for layer in model.layers}:
        raise ExtractorError("Grad-CAM needs a convolutional network, and this is not one.")
    probe = keras.Model(
        model.input, [model.get_layer(LAST_CONVOLUTION).output, model.output["logits"]]
    )

    @tf.function(autograph=False)
    def heat(image: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            maps, logits = probe(image[None], training=False)
            score = logits[0, -1]
        importance = tf.reduce_mean(tape.gradient(score, maps), (1, 2), keepdims=True)
        return tf.nn.relu(tf.reduce_sum(importance * maps, -1))[0]

    return lambda image: heat(image.astype(np.float32)).numpy()


def give_linear_score(model: keras.Model, X: np.ndarray, y: np.ndarray) -> None:
    """Make a frozen network's untrained last layer a logistic regression on its features `X`."""
    from sklearn.linear_model import LogisticRegression

    mean, spread = X.mean(axis=0), X.std(axis=0) + 1e-3
    fitted = LogisticRegression(C=0.01, max_iter=300).fit((X - mean) / spread, y)
    weights = fitted.coef_[0] / spread
    bias = fitted.intercept_[0] - weights @ mean
    model.get_layer("logits").set_weights(
        [np.outer(weights, [-0.5, 0.5]), bias * np.array([-0.5, 0.5])]
    )
