"""Finding the places where a network raises false alarms, so that training returns to them."""

from collections.abc import Callable

import cv2
import numpy as np

from crackkeras.data.rendering.brush import Pixels
from crackkeras.data.sampling.pool import Decoded, spots_of
from crackkeras.media.pixels import grown

_CLEARANCE_PX = 12
_FEWEST_PX = 30
_LARGEST_PX = 5_000_000


def mine(example: Decoded, predict: Callable[[Pixels], Pixels], threshold: float) -> Decoded:
    """The example with its `alarms`: places that `predict` marks, well clear of any crack or void."""
    step = 2 if example.pixels[..., 0].size > _LARGEST_PX else 1
    photo = cv2.cvtColor(example.pixels, cv2.COLOR_RGBA2RGB)
    labelled = example.pixels[..., 3] > 0
    size = photo.shape[1] // step, photo.shape[0] // step
    marked = predict(cv2.resize(photo, size, interpolation=cv2.INTER_AREA)) >= threshold
    near = cv2.resize(grown(labelled, _CLEARANCE_PX), size, interpolation=cv2.INTER_NEAREST)
    alarms = marked & (near == 0)
    if alarms.sum() < _FEWEST_PX:
        return example
    return example._replace(alarms=np.concatenate([example.alarms, spots_of(alarms) * step]))
