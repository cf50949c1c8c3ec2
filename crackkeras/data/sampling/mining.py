"""Finding the places where a network raises false alarms, so that training returns to them."""

from collections.abc import Callable

import cv2
import numpy as np

from crackkeras.data.rendering.brush import Pixels
from crackkeras.data.sampling.pool import Decoded, spots_of
from crackkeras.inference.sizes import shrinking, shrunk
from crackkeras.media.pixels import grown

_CLEARANCE_PX = 12
_FEWEST_PX = 30


def mine(example: Decoded, predict: Callable[[Pixels], Pixels], threshold: float) -> Decoded:
    """The example with its `alarms`: places that `predict` marks, well clear of any crack or void."""
    factor = shrinking(example.pixels.shape)
    marked = predict(shrunk(cv2.cvtColor(example.pixels, cv2.COLOR_RGBA2RGB), factor)) >= threshold
    alarms = marked & (shrunk(grown(example.pixels[..., 3] > 0, _CLEARANCE_PX), factor) == 0)
    if alarms.sum() < _FEWEST_PX:
        return example
    return example._replace(alarms=np.concatenate([example.alarms, (spots_of(alarms) * factor).astype(int)]))
