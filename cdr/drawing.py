"""Pictures of outlines, and of each step of the handcrafted method."""

from typing import TYPE_CHECKING

import cv2
import numpy as np

from cdr.geometry import CUP, RIM, outlines
from cdr.window import resize

if TYPE_CHECKING:
    from cdr.method import Segmentation

DISC_COLOUR, CUP_COLOUR, BEND_COLOUR = (0, 230, 120), (40, 110, 255), (0, 0, 0)


def with_outlines(picture: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """`mask` covers the same view as `picture`, at any size."""
    drawn = picture.copy()
    for region, colour in ((mask >= RIM, DISC_COLOUR), (mask == CUP, CUP_COLOUR)):
        for outline in outlines(region):
            _trace(drawn, outline, len(picture) / len(mask), colour)
    return drawn


def draw_steps(found: "Segmentation", size: int = 264) -> np.ndarray:
    """The steps side by side, each under its name."""

    def enlarged(image: np.ndarray) -> np.ndarray:
        return resize(image if image.ndim == 3 else np.dstack([image] * 3), size, size)

    zoom = size / len(found.mask)
    cup = enlarged(found.close_up)
    _trace(cup, outlines(found.cup.pallor)[0], zoom, (255, 255, 255))
    _trace(cup, found.cup.hull, zoom, CUP_COLOUR)
    for x, y in (found.cup.bends + 0.5) * zoom:
        cv2.circle(cup, (int(x), int(y)), 2, BEND_COLOUR, -1, cv2.LINE_AA)
    result = with_outlines(enlarged(found.close_up), found.mask)
    panels = {
        "Contrast": enlarged(found.contrasted),
        "Frangi": enlarged((found.vesselness * 255).astype(np.uint8)),
        "Inpainted, disc": with_outlines(enlarged(found.clean), np.minimum(found.mask, RIM)),
        "Pallor, bends, hull": cup,
        f"Vertical ratio {found.measurements.vcdr:.2f}": result,
    }
    return np.hstack([titled(panel, title) for title, panel in panels.items()])


def titled(picture: np.ndarray, title: str) -> np.ndarray:
    """Return the picture below a banner with its title."""
    banner = np.full((26, picture.shape[1], 3), 255, np.uint8)
    cv2.putText(banner, title, (6, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (0, 0, 0), 1, cv2.LINE_AA)
    return np.vstack([banner, picture])


def _trace(picture: np.ndarray, points: np.ndarray, zoom: float, colour: tuple[int, ...]) -> None:
    sixteenths = np.round(((points + 0.5) * zoom - 0.5) * 16).astype(np.int32)
    cv2.polylines(picture, [sixteenths], True, colour, 1, cv2.LINE_AA, shift=4)
