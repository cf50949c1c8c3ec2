"""YOLO segmentation: one text file for each photo, with a class and a polygon on each line."""

import math
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml
from numpy.typing import NDArray

from crackkeras.data.dataset import SPLITS
from crackkeras.data.labels.naming import folder_role, written_path
from crackkeras.data.labels.pairing import Labelling, Listing, Pair, Problem, pair_by_name
from crackkeras.data.labels.shapes import (
    Drawing,
    Patch,
    Points,
    Shape,
    as_points,
    draw_mask,
    is_background,
    reading,
    to_pairs,
    window,
)
from crackkeras.errors import InputError

_NECK_PX = 5  # A shorter line of no width is where a traced crack narrows to one pixel.


def find(listing: Listing) -> Labelling:
    """By the format's own rule, a photo with no file has no crack."""
    photos = [photo for photo in listing.pictures if folder_role(photo) != "mask"] or listing.pictures
    texts = listing.ending(".txt")
    files = {photo: found[0] for photo, found in pair_by_name(photos, texts).items()}
    strays = sorted({text for text in texts if folder_role(text) == "mask"} - set(files.values()))
    notes = [Problem.of(listing.root / text, "has no photo") for text in strays if text.stem != "classes"]
    # A whole folder without labels, or a label that fits no photo, is a mishap and not a sound surface.
    folders = {photo.parent for photo in files}
    unlabelled = [p for p in photos if p not in files and (notes or p.parent not in folders)]
    kept = {photo: files.get(photo) for photo in sorted(set(photos) - set(unlabelled))}
    missing = [listing.root / photo for photo in unlabelled]
    return Labelling("YOLO", len(files), partial(_pairs, listing, kept), missing, notes=notes)


def read_polygons(path: Path, shape: tuple[int, int]) -> NDArray[np.uint8]:
    """Fill every polygon in a file, whatever its class, for a photo of this `(height, width)`."""
    shapes = [Shape("crack", one.draw) for one in _read(path, {})]
    return draw_mask(Drawing(path, path, shapes), {"crack": 1}, "", shape).labels


def _pairs(listing: Listing, files: dict[Path, Path | None]) -> list[Pair]:
    root = listing.root
    lists = [file for file in listing.ending(".yaml", ".yml") if _settings(root / file)] or [
        file for file in listing.files if file.name.lower() in ("classes.txt", "obj.names", "classes.names")
    ]
    settings = {file: _settings(root / file) or ({}, {}) for file in lists}
    own = listing.nearest(filter(None, files.values()), lists) if lists else {}
    drawings, classes = [], [names for names, _ in settings.values()]
    for photo, file in files.items():
        shapes = _read(root / file, settings[own[file]][0] if lists else {}) if file else []
        split = next(filter(None, (_split_of(photo, folders) for _, folders in settings.values())), None)
        drawings.append(Drawing(root / (file or photo), root / photo, shapes, None, split))
    declared = {name for names in classes for name in names.values()}
    if (label := listing.crack_label) is not None and label not in declared and classes:
        label = ",".join(classes[0].get(part.strip(), part) for part in label.split(","))
    return to_pairs(replace(listing, crack_label=label), drawings, declared)


def _settings(file: Path) -> tuple[dict[str, str], dict[str, list[tuple[str, ...]]]] | None:
    """The name of each class number, and the folders of each split. None for YAML of another kind."""
    if file.suffix.lower() not in (".yaml", ".yml"):
        with reading(file, "a list of classes"):
            lines = file.read_text("utf-8-sig").strip().splitlines()
        return {str(number): name.strip() for number, name in enumerate(lines)}, {}
    with reading(file, "YAML"):
        settings = yaml.safe_load(file.read_bytes())
        if not (isinstance(settings, dict) and "names" in settings):
            return None
        names = settings["names"]
        numbered = names.items() if isinstance(names, dict) else enumerate(_as_list(names))
        folders = {split: list(map(_parts, _as_list(settings.get(split)))) for split in SPLITS}
        return {str(number): str(name) for number, name in numbered}, folders


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _parts(folder: Any) -> tuple[str, ...]:
    return tuple(part for part in written_path(str(folder)).parts if part != "..")


def _split_of(photo: Path, folders: dict[str, list[tuple[str, ...]]]) -> str | None:
    """The one split whose folder holds the photo, if there is just one."""
    here = photo.parts[:-1]
    splits = [
        split
        for split, listed in folders.items()
        if any(
            here and parts and (here[-len(parts) :] == parts or parts[-len(here) :] == here)
            for parts in listed
        )
    ]
    return splits[0] if len(splits) == 1 else None


def _read(file: Path, names: dict[str, str]) -> list[Shape]:
    shapes = []
    with reading(file, "YOLO polygons"):
        for line, text in enumerate(file.read_text("utf-8-sig").splitlines(), 1):
            if not text.strip():
                continue
            number, *values = map(float, text.split())
            label = str(int(number))
            if names and label not in names:
                raise InputError(f"{file}, line {line}: class {label} has no name; add it to the set's names")
            if len(values) in (4, 5):
                shapes.append(Shape(names.get(label, label), None))
                continue
            points = as_points(values[: len(values) // 2 * 2])  # Saved predictions end with a confidence.
            if np.abs(points - 0.5).max() > 1:
                raise InputError(f"{file}, line {line}: points must be fractions of the photo's size, 0 to 1")
            shapes.append(
                Shape(names.get(label, label), partial(_fill, points), corners=partial(_in_pixels, points))
            )
    return sorted(shapes, key=lambda shape: not is_background(shape.label))


def _in_pixels(fractions: Points, size: tuple[int, int]) -> Points:
    return fractions * size[::-1]


def _fill(fractions: Points, size: tuple[int, int]) -> Patch:
    """Fill as Ultralytics does: corners are cut down to whole pixels."""
    points = np.trunc(_in_pixels(fractions, size))
    top, left, height, width = window(points, size, 2)
    canvas = np.zeros((height, width), np.uint8)
    cv2.fillPoly(canvas, [np.array(ring, np.int32) for ring in _rings(points - (left, top))], (1,))
    return top, left, canvas.view(bool)


def _rings(points: Points) -> list[list[tuple[float, ...]]]:
    """The parts and holes of an object, without the lines of no width that join them into one polygon.

    Such a line is gone along once each way, and has an outline at both ends, as a hairline's tip does not.
    """
    corners = [corner for corner, _ in groupby(map(tuple, points.tolist()))]
    edges = [(a, b) for a, b in zip(corners, corners[1:] + corners[:1], strict=True) if a != b]
    known = set(edges)
    on_outline = {corner for a, b in edges if (b, a) not in known for corner in (a, b)}
    # Each ring in hand, and the line that leads back from it.
    rings, stack, ways_back = [], [corners[:1]], list[tuple[object, object]]()
    for a, b in edges:
        if ways_back[-1:] == [(a, b)]:
            ways_back.pop()
            rings.append(stack.pop())
        elif (b, a) in known and {a, b} <= on_outline and math.dist(a, b) > _NECK_PX:
            ways_back.append((b, a))
            stack.append([b])
        else:
            stack[-1].append(b)
    return [corners] if ways_back else rings + stack
