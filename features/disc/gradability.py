"""The learned gradability: how badly each kind of fault spoils a disc."""

from collections.abc import Mapping

import numpy as np

from features.disc import quality
from features.disc.patches import ON_DISC

# Each fault, and what to do about it.
FAULTS = {
    "blurred": quality.TOO_BLURRED,
    "dark": quality.TOO_DARK,
    "bright": quality.TOO_BRIGHT,
    "hazy": "too hazy to judge; clean the lens and let the pupil widen, or else a grader must look",
    "cut": quality.CUT_OFF,
    "hidden": "the disc is hidden, or its edge is; if it is so again, a grader must look",
}


def embedding(tokens: np.ndarray) -> np.ndarray:
    """Return the mean of the trunk's tokens on the disc: what kind of picture this is."""
    return tokens[1 : 1 + ON_DISC].mean(axis=0, dtype=np.float32)


def description(tokens: np.ndarray, signs: quality.Signs) -> np.ndarray:
    """Return what gradability is judged from. The `signs` add the light, which tokens lack."""
    disc, around = tokens[1 : 1 + ON_DISC], tokens[1 + ON_DISC :]
    plain = np.log(np.array(signs, np.float32) + 0.02)
    return np.concatenate([plain, embedding(tokens), disc.std(axis=0), around.mean(axis=0)])


def worst_fault(tensors: Mapping[str, np.ndarray], described: np.ndarray) -> tuple[float, str]:
    """Return the severity of the worst fault from 0 to 1, and the advice for it.

    A perceptron gives that severity first, and then the severity of each of `FAULTS`.
    """
    hidden = np.maximum(0, described @ tensors["faults.weights0"] + tensors["faults.bias0"])
    worst, *each = hidden @ tensors["faults.weights1"] + tensors["faults.bias1"]
    return float(np.clip(worst, 0, 1)), list(FAULTS.values())[int(np.argmax(each))]
