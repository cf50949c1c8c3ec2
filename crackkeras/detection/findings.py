"""What was marked in a picture, to its measured cracks."""

from dataclasses import dataclass, replace

import numpy as np

from crackkeras.measuring.crack import Crack
from crackkeras.measuring.pictures import Windowed
from crackkeras.measuring.scale import Scale
from crackkeras.measuring.settings import Measuring
from crackkeras.media.decoding import MAX_PIXELS
from crackkeras.media.georeference import Georeference


@dataclass(frozen=True)
class Findings:
    """A picture's cracks, and the scale that they were measured at."""

    cracks: list[Crack]
    scale: Scale | None


def measure_marks(
    mask: Windowed, photo: Windowed | None, measuring: Measuring, own: Scale | None
) -> Findings:
    """Measure a mask. The picture's `own` scale holds unless one is given, or a marker is found."""
    if measuring.marker_mm is not None and photo is not None and np.prod(mask.shape) <= MAX_PIXELS:
        mask, photo = mask[:, :], photo[:, :]  # A marker is sought in the whole picture.
    cracks, scale = measuring.measure(mask, photo, own)
    if scale is None and own is not None:
        cracks, scale = replace(measuring, marker_mm=None).measure(mask, photo, own)
    return Findings(cracks, scale)


def ground_scale(place: Georeference | None) -> Scale | None:
    """The scale that a raster's georeference gives."""
    if place is None:
        return None
    matrix = np.eye(3)
    matrix[:2, :2] = place.mm_per_px()
    return Scale(matrix, "georeference")
