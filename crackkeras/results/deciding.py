"""Making decisions: the one implementation behind the review page and `open_survey`."""

import math
import os
from collections.abc import Sequence
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crackkeras.errors import InputError, check_kinds
from crackkeras.measuring.pictures import Floats
from crackkeras.results.contents import Contents
from crackkeras.results.decisions import Decision, Kind, new_decision, undoing
from crackkeras.results.marks import Mark
from crackkeras.results.originals import open_photo
from crackkeras.results.reviewed import Reviewed
from crackkeras.results.tracing import checked_points, dark_path, stretch_of

Name = str | os.PathLike[str]
_SHORTEST_RULER_PX = 10


class Decider:
    """Each method saves one decision at once, and returns it for `undo`.

    `image` is a name from `images.csv`, and `frame` a video frame's number. Points are x, y in the upright
    photo's pixels. Cracks keep their numbers through a review.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.contents = folder, Contents(folder)

    def accept(self, image: Name, number: int, *, frame: int | None = None) -> Decision:
        """Confirm a crack. A mark in doubt, or one that was rejected, then counts."""
        photo = self._open(image, frame)
        return self._save(photo, "accept", **_place_of(_numbered(photo, number)))

    def reject(self, image: Name, number: int, *, frame: int | None = None) -> Decision:
        """Take a crack or a mark in doubt out of every table and total."""
        photo = self._open(image, frame)
        return self._save(photo, "reject", **_place_of(_numbered(photo, number)))

    def cut(self, image: Name, points: ArrayLike, *, frame: int | None = None) -> Decision:
        """Cut off the part of a crack that lies between two points on it."""
        photo = self._open(image, frame)
        start, end = checked_points(photo.found, points, 2, 2)
        if (mark := photo.nearest(start) or photo.nearest(end)) is None:
            raise InputError("there is no crack at those points; give both ends of the part to cut")
        return self._save(photo, "cut", **_place_of(mark, [stretch_of(mark, start, end)]))

    def exclude(self, image: Name, points: ArrayLike, *, frame: int | None = None) -> Decision:
        """Leave out all that lies within an outline, or within the box of two corners."""
        photo = self._open(image, frame)
        outline = checked_points(photo.found, points, 2)
        if len(outline) == 2:
            outline = np.column_stack([outline[[0, 1, 1, 0], 0], outline[[0, 0, 1, 1], 1]])
        return self._save(photo, "exclude", lines=_stored([outline]))

    def add(self, image: Name, points: ArrayLike, *, frame: int | None = None) -> Decision:
        """Add a missed crack, which follows the dark path from each point to the next."""
        photo = self._open(image, frame)
        clicks = checked_points(photo.found, points, 2)
        with open_photo(self.folder, photo.found) as opened:
            line, width_px = dark_path(opened.pixels if opened else None, clicks)
        return self._save(photo, "add", lines=_stored([line]), width_px=width_px)

    def set_scale(self, image: Name, points: ArrayLike, mm: float, *, frame: int | None = None) -> Decision:
        """Give one photo its scale, from two points on a ruler that are `mm` apart."""
        photo = self._open(image, frame)
        if math.dist(*(ends := checked_points(photo.found, points, 2, 2))) < _SHORTEST_RULER_PX:
            raise InputError(f"the points are under {_SHORTEST_RULER_PX} px apart; use more of the ruler")
        return self._save(photo, "scale", lines=_stored([ends]), mm=_millimetres(mm))

    def gauge(self, image: Name, number: int, mm: float, *, frame: int | None = None) -> Decision:
        """Enter the width that a gauge showed. It sets the crack's class."""
        photo = self._open(image, frame)
        return self._save(photo, "gauge", **_spot_of(_numbered(photo, number)), mm=_millimetres(mm))

    def note(self, image: Name, number: int | None, text: str, *, frame: int | None = None) -> Decision:
        """Add a note to a crack, or with a `number` of None to the photo."""
        photo = self._open(image, frame)
        if not (isinstance(text, str) and text.strip()):
            raise InputError(f"the note is {text!r}; give some text")
        spot = {} if number is None else _spot_of(_numbered(photo, number))
        return self._save(photo, "note", **spot, text=text.strip())

    def check(self, image: Name, *, frame: int | None = None) -> Decision:
        """Say that the whole photo has been looked over, and that the cracks which count are right."""
        photo = self._open(image, frame)
        return self._save(photo, "check", anchor=[photo.found.crack_px or 0])

    def undo(self, decision: Decision | None = None) -> Decision:
        """Take back a decision, by default the latest, and return it."""
        check_kinds(Decision, "what `reject` or its like returned", decision=decision)
        standing = self.decisions()
        if not standing or (decision and decision not in standing):
            raise InputError("there is no such decision to undo")
        self.contents.log.add([undoing(decision := decision or standing[-1])])
        return decision

    def decisions(self) -> list[Decision]:
        """Those that stand, in the order in which they were made."""
        self.contents.refresh()
        return self.contents.log.standing()

    def _open(self, image: Name, frame: int | None) -> Reviewed:
        self.contents.refresh()
        photo = self.contents.reviewed((Path(image).as_posix(), frame))
        if photo.found.shapes is None:
            raise InputError(f"{image} was not measured: {photo.found.error or 'the run has only masks'}")
        return self._open(photo.found.copy_of, frame) if photo.found.copy_of else photo

    def _save(self, photo: Reviewed, kind: Kind, **fields: Any) -> Decision:
        decision = new_decision(self.folder, photo.found, kind, **fields)
        if kind in (
            "cut",
            "exclude",
            "add",
            "scale",
        ):  # Measured first, so that none is saved that cannot be.
            after = self.contents.reviewed(photo.found.key, decision)
            if kind == "add" and decision in after.idle:
                raise InputError("that line is too short for a crack; click further along it")
        self.contents.log.add([decision])
        return decision


def _numbered(photo: Reviewed, number: int) -> Mark:
    if (mark := next((mark for mark in photo.marks if mark.number == number), None)) is None:
        raise InputError(f"{photo.found.image} has no crack {number!r}; give a number from cracks.csv")
    return mark


def _place_of(mark: Mark, lines: Sequence[Floats] = ()) -> dict[str, Any]:
    return {"lines": _stored(lines or mark.lines), "width_px": mark.width_px, "anchor": mark.anchor}


def _spot_of(mark: Mark) -> dict[str, Any]:
    return _place_of(mark, [mark.widest[0][None]])


def _stored(lines: Sequence[Floats]) -> list[Any]:
    return [line.round(2).tolist() for line in lines]


def _millimetres(value: float) -> float:
    if not (isinstance(value, Real) and 0 < value < 1e7):
        raise InputError(f"the length is {value!r}; give millimetres above zero")
    return float(value)
