"""Sound photographs spoiled as they are in a clinic, to teach which ones cannot be graded.

Each fault has a severity from 0 to 1. At one half the rim can no longer be traced with any trust:
the blur is 3.5% of the disc's width, the light is 32 of 255, half the disc is washed out, a fifth
of the contrast is left, an eighth of the disc is cut off, or three tenths of it are hidden.
"""

import cv2
import numpy as np

from cdr.window import Window, resize
from features.disc import painting
from features.disc.gradability import FAULTS
from features.disc.painting import PLACES, blotches, soft
from features.disc.views import CLOSE_UP_DISC, CLOSE_UP_SIZE, DIAMETER
from features.training.augmentation import compressed

WORST_BLUR = 0.07 * DIAMETER
BRIGHT, BLACK = 100, 10  # the light at which darkness has a severity of 0, and of 1
ON_DISC, ON_EDGE = np.abs(PLACES) < 0.5, np.abs(np.abs(PLACES) - 0.48) < 0.04


def spoiled(
    close_up: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, Window, np.ndarray]:
    """Return a close-up with up to two faults, where its disc then seems to be, and the severities.

    Those are in the order of `FAULTS`.
    """
    severity = dict.fromkeys(FAULTS, 0.0)
    first, second = rng.choice(list(FAULTS), 2, replace=False)
    severity[first], severity[second] = rng.uniform(0, (1, 0.5)) * (rng.random(2) < (0.7, 0.2))
    if rng.random() < 0.1:  # a dense cataract, which leaves a glow at most
        severity |= {"blurred": rng.uniform(0.3, 1) ** 3 * 4, "hazy": rng.uniform(0.7, 1.4)}
    if rng.random() < 0.15:
        close_up = painting.with_atrophy(close_up, rng)
    close_up, disc = _cut(painting.with_any_border(close_up, rng), severity["cut"], rng)
    lit = np.asarray(close_up.any(axis=2), np.uint8)

    gammas = np.exp(rng.normal(0, 0.2) + rng.normal(0, 0.12, 3))
    curve = (np.arange(256)[:, None] / 255) ** gammas
    x: np.ndarray = cv2.LUT(close_up, curve.astype(np.float32)[None])
    if rng.random() < 0.06:
        x = np.dstack([x[..., 1]] * 3)
    x /= np.percentile(x[ON_DISC].max(axis=1), 90) + 1e-3
    x, severity["hidden"] = _hidden(x, severity["hidden"], rng)
    x = _blurred(_hazy(x, severity["hazy"], rng), severity["blurred"] * WORST_BLUR, rng)
    x *= _exposure(x, severity["dark"], severity["bright"], rng)
    severity["bright"] = float((x[ON_DISC][:, 1] > 248).mean())

    pixels_across = min(DIAMETER, np.exp(rng.uniform(np.log(22), np.log(200))))
    coarseness = 0.45 * (DIAMETER / pixels_across - 1) / WORST_BLUR
    severity["blurred"] = float(np.hypot(severity["blurred"], coarseness))
    picture = cv2.copyTo(_recorded(x, pixels_across, rng), lit)
    return picture, disc, np.clip(list(severity.values()), 0, 1)


def _cut(
    close_up: np.ndarray, severity: float, rng: np.random.Generator
) -> tuple[np.ndarray, Window]:
    """The field ends across one side of the disc, and the outline shrinks into what is left."""
    if not severity:
        return close_up, CLOSE_UP_DISC
    share, side = severity / 4, rng.choice([1, -1])
    close_up = painting.with_border(close_up, np.arccos(side) + rng.normal(0, 0.25), 0.5 - share)
    lost, disc = share * rng.uniform(0.3, 1) * DIAMETER, CLOSE_UP_DISC
    return close_up, Window(disc.x - side * lost / 2, disc.y, disc.width - lost, disc.height)


def _hidden(x: np.ndarray, severity: float, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """White fibres, a reflex or a shadow over the disc's edge, and the severity that came of it."""
    if not severity:
        return x, 0.0
    turn = np.angle(PLACES * np.complex64(np.exp(1j * rng.uniform(0, 2 * np.pi))))
    if rng.random() < 0.6:
        feathers = np.interp(turn, np.linspace(-np.pi, np.pi, 150), rng.normal(0, 0.05, 150))
        reach = rng.uniform(0.7, 1.4) + feathers + 0.12 * blotches(rng, 7)
        fan = soft(0.7 * severity * np.pi - np.abs(turn) + 0.2 * blotches(rng, 9), 0.4)
        inner = soft(np.abs(PLACES) - rng.uniform(0.15, 0.4), 0.2)
        cover, colour = fan * inner * soft(reach - np.abs(PLACES), 0.3), rng.uniform(0.9, 1.2)
    else:
        centre = np.complex64(rng.uniform(0.3, 0.6) * np.exp(1j * rng.uniform(0, 2 * np.pi)))
        depth = 0.85 * severity - np.abs(PLACES - centre) + 0.06 * blotches(rng, 8)
        cover, colour = soft(depth, rng.uniform(0.1, 0.4)), rng.choice([0.15, 1.2])
    paint = colour * np.array([1, rng.uniform(0.75, 1), rng.uniform(0.5, 1)])
    cover = (cover * rng.uniform(0.8, 1)).astype(np.float32)
    share = max((cover[region] > 0.5).mean() for region in (ON_EDGE, ON_DISC))
    return x + (paint.astype(np.float32) - x) * cover[..., None], share / 0.6


def _hazy(x: np.ndarray, severity: float, rng: np.random.Generator) -> np.ndarray:
    """A cloudy lens scatters the light into a veil."""
    if not severity:
        return x
    veil = cv2.blur(x, (91, 91)) * rng.uniform(0.3, 1) + rng.uniform(0.1, 0.5) * x[ON_DISC].mean()
    clear = np.exp(-3.2 * severity)
    return cv2.addWeighted(_blurred(x, 2.5 * severity, rng), clear, veil, 1 - clear, 0)


def _blurred(x: np.ndarray, sigma: float, rng: np.random.Generator) -> np.ndarray:
    """Out of focus, or smeared by a moving eye."""
    if sigma < 0.3:
        return x
    if sigma > WORST_BLUR:
        return cv2.stackBlur(x, (2 * round(2.4 * sigma) + 1,) * 2)
    if rng.random() < 0.6:
        return cv2.GaussianBlur(x, (0, 0), sigma)
    reach = round(2.2 * sigma)
    kernel = np.zeros((2 * reach + 1,) * 2, np.float32)
    width = reach if rng.random() < 0.5 else 0
    cv2.ellipse(kernel, (reach, reach), (reach, width), rng.uniform(0, 180), 0, 360, 1, -1)
    return cv2.filter2D(x, -1, kernel / kernel.sum())


def _exposure(x: np.ndarray, dark: float, bright: float, rng: np.random.Generator) -> float:
    if dark:
        return float(BRIGHT * (BLACK / BRIGHT) ** dark)
    if bright:
        return float(255 / (np.quantile(x[ON_DISC][:, 1], 1 - bright) + 1e-3))
    return rng.uniform(BRIGHT, 270)


def _recorded(x: np.ndarray, pixels_across: float, rng: np.random.Generator) -> np.ndarray:
    """As a sensor with that many pixels across the disc saves it."""
    side = round(CLOSE_UP_SIZE * pixels_across / DIAMETER)
    x = cv2.resize(x, (side, side), interpolation=cv2.INTER_AREA)
    noise = rng.standard_normal((side, side, rng.choice([1, 3])), np.float32)
    picture = np.clip(x + noise * rng.exponential(1.5), 0, 255).astype(np.uint8)
    if rng.random() < 0.6:
        picture = compressed(picture, int(rng.integers(55, 98)))
    return resize(picture, CLOSE_UP_SIZE, CLOSE_UP_SIZE)
