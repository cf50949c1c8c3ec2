"""Labels that are drawn as shapes: which classes are crack, and how the shapes become a mask."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from crackkeras.bars import say
from crackkeras.data.labels.boxes import is_dark_throughout, is_large_rectangle
from crackkeras.data.labels.naming import folded
from crackkeras.data.labels.pairing import Labelling, Listing, Pair, Problem
from crackkeras.errors import InputError
from crackkeras.media.files import check_label_size
from crackkeras.media.mask_classes import is_crack_name
from crackkeras.media.masks import VOID, Mask
from crackkeras.media.photos import read_photo

LINE_WIDTH_PX = 10  # No format stores a line's width. This is what LabelMe's own export draws.
MAX_COORDINATE = 100_000

_BACKGROUND = re.compile(r"_*(background|bg|(no[nt]?[ _-]?|un)crack(s|ed)?)_*")
_IGNORED = re.compile(r"_*(ignored?|void)_*")
_CRACK_WORDS = re.compile(
    r"crack|fissur|fractur|hairline|\briss|risse?\b|grieta|fisura|trinca|crep[ae]\b|裂|ひび"
)

Points = NDArray[np.float64]
Patch = tuple[int, int, NDArray[np.bool_]]
"""The top, the left and the pixels of a shape. It may reach past the photo's edges."""


@dataclass(frozen=True)
class Shape:
    """One shape of a class.

    Attributes:
        draw: Takes the photo's `(height, width)`. None for a bare box, or a kind that is not known.
        corners: For a polygon, gives its points in pixels, from the same size.
    """

    label: str
    draw: Callable[[tuple[int, int]], Patch] | None
    is_box: bool = False
    corners: Callable[[tuple[int, int]], Points] | None = None


@dataclass(frozen=True)
class Drawing:
    """The shapes that a file gives for one photo, from the bottom up."""

    file: Path
    photo: Path
    shapes: Sequence[Shape]
    size: tuple[int, int] | None = None
    split: str | None = None
    stretched: bool = False


@contextmanager
def reading(file: Path, kind: str, *, fix: str = "export it again") -> Iterator[None]:
    """Turn whatever a malformed label file makes its parser raise into a line that names it."""
    try:
        check_label_size(file)
        yield
    except InputError:
        raise
    except Exception as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise InputError(f"{file} cannot be read as {kind} ({cause}); {fix}") from error


def as_points(numbers: Any) -> Points:
    """`(N, 2)` x and y from numbers in any nesting."""
    points = np.array(numbers, np.float64).reshape(-1, 2)
    if not len(points) or not (np.abs(points) < MAX_COORDINATE).all():
        raise ValueError(
            f"a shape has no points, or some that are not numbers or lie beyond {MAX_COORDINATE:,} pixels"
        )
    return points


def as_size(height: Any, width: Any) -> tuple[int, int] | None:
    return (int(float(height)), int(float(width))) if height and width else None


def window(points: Points, size: tuple[int, int], margin: int) -> tuple[int, int, int, int]:
    """The top, left, height and width of the part of a photo that is near these points."""
    left, top = np.clip(points.min(0) - margin, 0, size[::-1]).astype(int).tolist()
    right, bottom = np.clip(points.max(0) + margin, 0, size[::-1]).astype(int).tolist()
    return top, left, max(bottom - top, 1), max(right - left, 1)


def sketch(kind: str, points: Points, size: tuple[int, int]) -> Patch:
    """Draw a "polygon", an open "line", "dots", or an "ellipse" within two corners, as Pillow does."""
    top, left, height, width = window(points, size, LINE_WIDTH_PX)
    canvas = Image.new("1", (width, height))
    pen, corners = ImageDraw.Draw(canvas), (points - (left, top)).ravel().tolist()
    if kind == "line":
        pen.line(corners, fill=1, width=LINE_WIDTH_PX)
    elif kind == "dots":
        for centre in (points - (left, top)).tolist():
            pen.circle(centre, LINE_WIDTH_PX / 2, fill=1)
    elif kind == "ellipse":
        pen.ellipse(corners, fill=1, outline=1)
    else:
        pen.polygon(corners * (1 if len(points) > 1 else 2), fill=1, outline=1)
    return top, left, np.asarray(canvas.convert("L")) > 0


def polygon(label: str, fill: Callable[[Points, tuple[int, int]], Patch], points: Points) -> Shape:
    return Shape(label, partial(fill, points), corners=partial(_as_they_are, points))


def dot(label: str, centre: Points, radius: float = LINE_WIDTH_PX / 2) -> Shape:
    return Shape(label, partial(sketch, "ellipse", as_points([centre - radius, centre + radius])))


def box_corners(points: Points) -> Points:
    (left, top), (right, bottom) = points.min(0), points.max(0)
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


def is_background(name: str) -> bool:
    return bool(_BACKGROUND.fullmatch(folded(name)))


def class_values(
    names: Collection[str], crack_label: str | None, where: Path, unused: Collection[str] = ()
) -> dict[str, int]:
    """What each class paints: 1 for crack, 0 for background and 255 for void. Other classes paint nothing.

    Unless it is `unused`, one that may be a kind of crack is never passed over without a `crack_label`.
    """
    values = {name: 0 for name in names if is_background(name)}
    values |= {name: VOID for name in names if _IGNORED.fullmatch(folded(name))}
    others = sorted(set(names) - set(values))
    if crack_label is None:
        cracks = [name for name in others if is_crack_name(name)] or others
        is_clear = len({folded(name).strip() for name in cracks}) < 2 or is_crack_name(cracks[0])
        if not is_clear or any(_may_be_crack(name) for name in {*others} - {*cracks, *unused}):
            raise InputError(
                f"{where} has the classes {_listed(others)}; say which are crack with --crack-label"
            )
        return values | dict.fromkeys(cracks, 1)
    known = {folded(name).strip() for name in names}
    whole = folded(crack_label).strip()
    wanted = {whole} if whole in known else {part.strip() for part in whole.split(",")}
    if missing := wanted - known:
        raise InputError(
            f"{where} has no class {_listed(missing)}; give --crack-label one of {_listed(names)}"
        )
    return values | {name: 1 for name in names if folded(name).strip() in wanted}


def from_indexes(
    name: str, listing: Listing, files: Sequence[Path], read: Callable[[Path], tuple[list[Drawing], set[str]]]
) -> Labelling:
    """Gather files that each label many photos. `read` gives a file's drawings and declared classes."""
    root = listing.root
    drawings: dict[Path, Drawing] = {}
    declared, problems, notes = set(), [], []
    for file in files:
        try:
            listed, classes = read(root / file)
        except InputError as error:
            problems.append(Problem(root / file, str(error)))
            continue
        declared |= classes
        for drawing in listed:
            photo = listing.photo_named(str(drawing.photo), file, drawing.split)
            if photo is None:
                words = f"lists {drawing.photo}, which is missing or not the only one so named"
                notes.append(Problem.of(root / file, words))
            elif (other := drawings.get(photo)) and len({other.split, drawing.split} - {None}) != 1:
                words = f"is listed in {other.file} and again in {root / file}; keep one"
                problems.append(Problem.of(root / photo, words))
            elif not other or drawing.split:  # A file of all photos often lies beside those of the splits.
                drawings[photo] = replace(drawing, photo=root / photo)
    unlisted = [photo for photo in listing.pictures if drawings and photo not in drawings]
    notes += [Problem.of(root / photo, "is not listed in the labels") for photo in unlisted]
    pairs = partial(to_pairs, listing, list(drawings.values()), declared)
    return Labelling(name, len(drawings), pairs, [], problems, notes)


def to_pairs(listing: Listing, drawings: Sequence[Drawing], declared: Collection[str] = ()) -> list[Pair]:
    """Choose the crack's classes for a whole set, among those declared and those drawn."""
    drawn = {shape.label for drawing in drawings for shape in drawing.shapes}
    names = {*declared, *drawn}
    values = class_values(names, listing.crack_label, listing.root, unused=names - drawn)
    for drawing in drawings:
        if any(values.get(shape.label) == 1 and (shape.is_box or not shape.draw) for shape in drawing.shapes):
            raise _boxed(drawing.file)
    if listing.crack_label is None and (others := drawn - values.keys()):
        say(f"Shapes of {_listed(others)} are not counted as crack; --crack-label can choose otherwise.")
    roles = {1: "is crack", VOID: "is void", None: "is sound"}
    rule = ", ".join(
        f"{_listed(chosen)} {words}"
        for value, words in roles.items()
        if (chosen := [name for name in names if values.get(name) == value])
    )
    return [
        Pair(d.photo, d.file, partial(draw_mask, d, values, rule or "no crack"), d.size, d.split, d.stretched)
        for d in drawings
    ]


def draw_mask(drawing: Drawing, values: dict[str, int], rule: str, size: tuple[int, int]) -> Mask:
    """Paint the shapes in order, so that background drawn over a crack cuts a hole in it."""
    height, width = size = drawing.size or size
    outlines = [
        shape.corners(size) for shape in drawing.shapes if shape.corners and values.get(shape.label) == 1
    ]
    if outlines and max(points.max() for points in outlines) <= 1 and any((p % 1).any() for p in outlines):
        raise InputError(
            f"{drawing.file} gives points as fractions of the photo's size; export them in pixels"
        )
    if boxes := list(filter(is_large_rectangle, outlines)):
        photo = read_photo(drawing.photo)
        if photo.shape[:2] != size or not all(is_dark_throughout(photo, box) for box in boxes):
            raise _boxed(drawing.file)
    labels = np.zeros(size, np.uint8)
    for shape in drawing.shapes:
        if shape.label in values and shape.draw:
            with reading(drawing.file, "shapes"):
                top, left, pixels = shape.draw(size)
            pixels, top, left = pixels[max(-top, 0) :, max(-left, 0) :], max(top, 0), max(left, 0)
            pixels = pixels[: max(height - top, 0), : max(width - left, 0)]
            labels[top : top + pixels.shape[0], left : left + pixels.shape[1]][pixels] = values[shape.label]
    return Mask(labels, rule)


def _as_they_are(points: Points, _: tuple[int, int]) -> Points:
    return points


def _boxed(file: Path) -> InputError:
    return InputError(f"{file} marks a crack with a box, not its outline; export labels for segmentation")


def _may_be_crack(name: str) -> bool:
    """Whether a class is named for a kind of crack, or may be one whose name was mistyped or left out."""
    name = folded(name).strip()
    is_near = (name.startswith("c") or name in "crack") and SequenceMatcher(a=name, b="crack").ratio() >= 0.8
    return not name or is_near or bool(_CRACK_WORDS.search(name))


def _listed(names: Collection[str]) -> str:
    return ", ".join(map(repr, sorted(names))) or "(none)"
