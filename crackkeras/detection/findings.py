"""What was marked in a picture, to its measured cracks."""

import math
from dataclasses import dataclass, replace

import numpy as np

from crackkeras.detection.marks import CERTAIN, Marks
from crackkeras.measuring.crack import Crack
from crackkeras.measuring.pictures import Windowed, by_window
from crackkeras.measuring.scale import Scale
from crackkeras.measuring.settings import Measuring
from crackkeras.media.decoding import MAX_PIXELS
from crackkeras.media.georeference import Georeference


@dataclass(frozen=True)
class Findings:
    """A picture's cracks, its marks in doubt, which are numbered after them, and the scale that was used."""

    cracks: list[Crack]
    doubtful: list[Crack]
    scale: Scale | None


def measure_marks(marks: Marks, photo: Windowed | None, measuring: Measuring, own: Scale | None) -> Findings:
    """Measure a picture's marks. Its `own` scale holds unless one is given, or a marker is found."""
    masks = {"": marks.mask, **marks.doubtful}
    if measuring.marker_mm is not None and photo is not None and math.prod(photo.shape[:2]) <= MAX_PIXELS:
        # A marker is sought in the whole picture.
        masks, photo = {doubt: mask[:, :] for doubt, mask in masks.items()}, photo[:, :]
    cracks, scale = measuring.measure(masks.pop(""), photo, own)
    if scale is None and own is not None:
        return measure_marks(marks, photo, replace(measuring, marker_mm=None), own)
    doubtful = [
        replace(mark, doubt=doubt)
        for doubt, mask in masks.items()
        for mark in measuring.measure(mask, photo, own)[0]
    ]
    both = [*cracks, *sorted(doubtful, key=lambda mark: -mark.length_px)]
    confidences = [None] * len(both) if marks.levels is None else _confidences(marks.levels, both)
    both = [replace(mark, number=at + 1, confidence=confidences[at]) for at, mark in enumerate(both)]
    return Findings(both[: len(cracks)], both[len(cracks) :], scale)


def _confidences(levels: Windowed, marks: list[Crack]) -> list[float]:
    """The mean probability along each mark's centrelines, but for the gaps that they cross."""
    if not marks:
        return []
    lines = [np.concatenate(mark.centrelines) for mark in marks]
    points = np.rint(np.concatenate(lines)).astype(int).clip(0, np.array(levels.shape[::-1]) - 1)
    seen = np.empty(len(points))
    for near in by_window(points.astype(float)):
        (left, top), (right, bottom) = points[near].min(axis=0).tolist(), points[near].max(axis=0).tolist()
        seen[near] = levels[top : bottom + 1, left : right + 1][points[near, 1] - top, points[near, 0] - left]
    owner = np.repeat(np.arange(len(marks)), list(map(len, lines)))
    means = np.bincount(owner, seen) / np.maximum(np.bincount(owner, seen > 0), 1) / CERTAIN
    return [round(mean, 2) for mean in means.tolist()]


def ground_scale(place: Georeference | None) -> Scale | None:
    """The scale that a raster's georeference gives."""
    if place is None:
        return None
    matrix = np.eye(3)
    matrix[:2, :2] = place.mm_per_px()
    return Scale(matrix, "georeference")
