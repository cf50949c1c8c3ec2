"""Measuring part of a picture again after an edit. Results are kept, so that reports need no photo."""

import hashlib
import json
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from crackkeras.measuring.marker import find_markers, marker_scale
from crackkeras.measuring.pictures import Floats, Windowed
from crackkeras.measuring.scale import Scale
from crackkeras.measuring.settings import Measuring
from crackkeras.measuring.severity import STANDARDS
from crackkeras.media.files import replacing
from crackkeras.media.opening import Opened
from crackkeras.media.pixels import edges_of
from crackkeras.results.folder import REVIEWED
from crackkeras.results.marks import Claim, Mark, distances, within
from crackkeras.results.originals import open_masks, open_photo, scale_of
from crackkeras.results.records import Record, Run


class Remeasurer(ExitStack):
    """Opens a record's photo and masks when they are first needed, and closes them at the end of a `with`.

    Attributes:
        mm_per_px: A scale that takes the place of the record's.
        strokes: The lines that a person drew, each with its width.
    """

    def __init__(self, out: Path, run: Run, record: Record) -> None:
        super().__init__()
        self._out, self._run, self._record = out, run, record
        self.mm_per_px: float | None = None
        self.strokes: list[tuple[Floats, float]] = []

    def claim(self, points: Floats, rivals: Floats, width_px: float) -> Claim:
        """The pixels of lines whose mask is about so wide."""
        return Claim(self.masks[0].shape, self.masks, self.strokes, points, rivals, 3 * width_px + 12)

    def measure(
        self, points: Floats, rivals: Callable[[], Floats], removed: Floats, width_px: float
    ) -> list[Mark]:
        """The cracks along some points. None is joined across the `removed` ones."""
        record = self._record
        terms = record.digest, record.stamp.partition("-")[0], record.mask_digest, record.frame, record.scale
        places = np.rint(points).astype("<i4").tobytes()
        question = json.dumps([*terms, self.mm_per_px, width_px]).encode() + places
        path = self._out / REVIEWED / f"{hashlib.sha256(question).hexdigest()[:24]}.json"
        try:
            found = json.loads(path.read_bytes())
        except FileNotFoundError, ValueError:
            mask = self.claim(points, np.concatenate([rivals(), removed]), width_px)
            radius = round(width_px) + 2
            removed = removed[distances(removed, points, radius + 2) > radius + 1]
            photo = _Mended(self._photo.pixels, removed, radius) if self._photo else None
            scale = Scale.uniform(self.mm_per_px) if self.mm_per_px else self._own_scale
            cracks = _measuring(self._run).measure(mask, photo, scale)[0]
            found = [[crack.to_json(), crack.shape_to_json()] for crack in cracks]
            with replacing(path) as partial:
                partial.write_text(json.dumps(found), encoding="utf-8")
        return [Mark(measures, shape.copy) for measures, shape in found]

    @cached_property
    def masks(self) -> list[Windowed]:
        return open_masks(self._out, self._record, self)

    @cached_property
    def _photo(self) -> Opened | None:
        return self.enter_context(open_photo(self._out, self._record))

    @cached_property
    def _own_scale(self) -> Scale | None:
        """The scale that the record was measured with. Only the marker itself says how far it reaches."""
        if (self._record.scale or {}).get("source") == "marker" and self._photo:
            pixels = self._photo.pixels[:, :]
            return marker_scale(pixels, find_markers(pixels), self._run.settings["marker_mm"])
        return scale_of(self._out, self._run, self._record)


def _measuring(run: Run) -> Measuring:
    """How a run classes cracks."""
    direction = run.settings.get("road_direction_deg")
    if not (stored := run.settings.get("severity")):
        return Measuring(road_direction_deg=direction)
    names = (name for name, standard in STANDARDS.items() if standard.title == stored["title"])
    severity = next(names, ",".join(map(str, stored["limits_mm"])))
    return Measuring(severity=severity, severity_width=stored["width"], road_direction_deg=direction)


@dataclass(frozen=True)
class _Mended:
    """A photo with some points painted over, since measuring joins pieces wherever it sees a dark line."""

    photo: Windowed
    points: Floats
    radius: int

    @property
    def shape(self) -> tuple[int, ...]:
        return self.photo.shape

    def __getitem__(self, box: tuple[slice, slice], /) -> NDArray[Any]:
        top, bottom, left, right = edges_of(box, self.shape)
        window = self.photo[box]
        near = self.points[within(self.points, np.array([[left, top], [right, bottom]]), self.radius)]
        if len(near) and window.size:
            window, surface = window.copy(), np.percentile(window[::3, ::3], 80, axis=(0, 1)).tolist()
            for centre in np.rint(near[::2] - (left, top)).astype(int).tolist():
                cv2.circle(window, centre, self.radius, surface, -1)
        return window
