"""Small changes to a picture or a mask that several packages make."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Box = tuple[slice, slice]
"""Some rows and columns of a picture."""


def edges_of(box: Box, shape: tuple[int, ...]) -> tuple[int, int, int, int]:
    """A box's top, bottom, left and right within a picture of this shape, grey or in colour."""
    rows, columns = box
    return *rows.indices(shape[0])[:2], *columns.indices(shape[1])[:2]


def grown(levels: NDArray[Any], by_px: int) -> NDArray[np.uint8]:
    """The greatest value within so many rows and columns of each pixel of a bool or uint8 `(H, W)`."""
    return np.asarray(cv2.dilate(levels.view(np.uint8), np.ones((2 * by_px + 1,) * 2, np.uint8)), np.uint8)


def shrunk_to(picture: NDArray[Any], side_px: int) -> NDArray[Any]:
    """A picture whose longer side is at most `side_px`, by averaging. It is never enlarged."""
    factor = min(side_px / max(picture.shape[:2]), 1)
    size = [max(round(side * factor), 1) for side in picture.shape[1::-1]]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
