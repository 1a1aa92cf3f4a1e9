"""Following vessels inwards from the disc's edge, to where they bend over the cup's."""

import numpy as np

from cdr.geometry import Ellipse

STEP = 4.0  # the circular window's radius, in pixels
TURNS = np.radians(np.arange(-60, 61, 10))
BEND = np.radians(35)
MIN_VESSELNESS = 0.08
MAX_STEPS = 14


def find_bends(vesselness: np.ndarray, disc: Ellipse) -> np.ndarray:
    """The x and y of every sharp turn. All vessels are followed at once, as complex numbers."""

    def strength(points: np.ndarray) -> np.ndarray:
        rows = np.clip(np.round(points.imag).astype(int), 0, len(vesselness) - 1)
        columns = np.clip(np.round(points.real).astype(int), 0, vesselness.shape[1] - 1)
        return vesselness[rows, columns]

    centre = complex(disc.x, disc.y)
    outward = np.exp(1j * np.linspace(0, 2 * np.pi, 180, endpoint=False))
    edge = centre + 0.97 * disc.minor * outward
    along = strength(edge)
    starts = (along > MIN_VESSELNESS) & (along > np.roll(along, 1)) & (along >= np.roll(along, -1))
    here, heading = edge[starts], -outward[starts]
    last_turn = np.zeros(len(here))

    bends = [np.empty(0, complex)]
    for step in range(MAX_STEPS):
        moves = STEP * np.outer(heading, np.exp(1j * TURNS))
        darkness = (strength(here[:, None] + moves) + strength(here[:, None] + moves / 2)) / 2
        choice = (darkness * np.cos(TURNS / 2)).argmax(axis=1)
        turn = TURNS[choice] if step else np.zeros(len(here))  # the first only finds the course
        alive = darkness[np.arange(len(here)), choice] > MIN_VESSELNESS
        bends.append(here[alive & (np.abs(turn + last_turn) >= BEND)])
        heading = (heading * np.exp(1j * TURNS[choice]))[alive]
        here, last_turn = here[alive] + STEP * heading, turn[alive]
    points = np.concatenate(bends)
    return np.column_stack([points.real, points.imag])
