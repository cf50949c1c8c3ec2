"""The sizes at which a photo is searched, and the way from one to another."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from crackkeras.inference.card import Feeding
from crackkeras.inference.tiling import Tile, plan_tiles

WORKING_PX = 3_000_000
_WHOLE_PX = 64_000_000
_BLOCKS = Feeding(size=4096, margin=96)
# With few factors, a photo that was cropped a little, or halved, is searched in the very same pixels.
_FACTORS = (1, 1.5, 2, 3, 4)


def shrinking(shape: tuple[int, ...]) -> float:
    """By how much each side of a photo of this shape is divided to bring it near the working size."""
    area = shape[0] * shape[1]
    exact = math.sqrt((area if area <= _WHOLE_PX else _BLOCKS.size**2) / WORKING_PX)
    return min(_FACTORS, key=lambda factor: max(factor / exact, exact / factor))


def plan_blocks(height: int, width: int) -> list[Tile]:
    """The parts that are searched one by one. Any camera's photo is one part, and an orthomosaic many."""
    if height * width <= _WHOLE_PX:
        return [Tile.whole(height, width)]
    return list(plan_tiles(height, width, _BLOCKS))


def shrunk(picture: NDArray[Any], factor: float) -> NDArray[Any]:
    """A picture with each side divided by `factor`, by averaging."""
    if factor == 1:
        return picture
    down, across = (max(1 / factor, 1 / side) for side in picture.shape[:2])
    return cv2.resize(picture, None, fx=across, fy=down, interpolation=cv2.INTER_AREA)


def enlarged(
    levels: NDArray[Any], factor: float, shape: tuple[int, ...], spare: NDArray[Any] | None = None
) -> NDArray[Any]:
    """An `(H, W)` map of a picture that was `shrunk`, at that picture's `shape`. It may overwrite `spare`."""
    large = cv2.resize(levels, None, spare, fx=factor, fy=factor)[: shape[0], : shape[1]]
    lacking = [(0, wanted - side) for wanted, side in zip(shape[:2], large.shape, strict=True)]
    return np.pad(large, lacking, "edge") if np.any(lacking) else np.ascontiguousarray(large)
