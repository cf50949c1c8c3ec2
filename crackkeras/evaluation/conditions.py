"""Other ways in which a photo might have been taken, and the way back to its label's pixels."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[Any]
# Odd, so that neither the tiles nor a network's pooling grid fall where they did.
MOVED_PX = 173, 211


def resized(image: Pixels, height: int, width: int) -> Pixels:
    """Shrink by averaging and enlarge by interpolating, so that neither adds edges."""
    how = cv2.INTER_AREA if height < image.shape[0] else cv2.INTER_LINEAR
    return cv2.resize(image, (max(width, 1), max(height, 1)), interpolation=how)


def _zoom(factor: float) -> Callable[[Pixels], Pixels]:
    return lambda photo: resized(photo, round(photo.shape[0] * factor), round(photo.shape[1] * factor))


CONDITIONS: dict[str, Callable[[Pixels], Pixels]] = {
    "native": lambda photo: photo,
    "half": _zoom(0.5),
    "twice": _zoom(2),
    "fourfold": _zoom(4),
    "darker": lambda photo: cv2.convertScaleAbs(photo, alpha=0.4),
    "blurred": lambda photo: cv2.GaussianBlur(photo, (0, 0), 2),
    "grey": lambda photo: cv2.cvtColor(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB),
    "moved": lambda photo: cv2.copyMakeBorder(photo, MOVED_PX[0], 0, MOVED_PX[1], 0, cv2.BORDER_REFLECT),
}


def brought_back(
    found: Pixels, condition: str, shape: tuple[int, ...], threshold: float
) -> NDArray[np.bool_]:
    """The mask, at the label's `shape`, of probabilities or of a bool mask found under a condition."""
    if condition == "moved":
        found = found[MOVED_PX[0] :, MOVED_PX[1] :]
    if found.dtype != bool:
        return resized(found, *shape) >= threshold
    return resized(found * np.uint8(255), *shape) > 127
