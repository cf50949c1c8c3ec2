"""LabelMe: one JSON file of shapes for each photo."""

import base64
import hashlib
import io
import json
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from crackkeras.data.cache import cache_folder
from crackkeras.data.labels.boxes import is_large_rectangle
from crackkeras.data.labels.naming import bare_stem, folder_role, folder_words, is_by_product, written_path
from crackkeras.data.labels.pairing import Labelling, Listing, Problem, pair_by_name
from crackkeras.data.labels.shapes import (
    Drawing,
    Patch,
    Points,
    Shape,
    as_points,
    as_size,
    box_corners,
    dot,
    polygon,
    reading,
    sketch,
    to_pairs,
)
from crackkeras.errors import InputError
from crackkeras.media.files import replacing
from crackkeras.media.masks import VOID


def find(listing: Listing) -> Labelling:
    """Pair by name, since files get renamed and moved, and else by the path that each file holds."""
    root, files = listing.root, listing.ending(".json")
    photos = [p for p in listing.pictures if not is_by_product(p)]
    photos = [p for p in photos if folder_role(p) != "mask"] or photos
    paired = pair_by_name(photos, files)
    by_name = {file: photo for photo, found in paired.items() for file in found}
    drawings: dict[Path, Drawing] = {}
    problems, notes = [], []
    for file in files:
        try:
            with reading(root / file, "LabelMe"):
                document = json.loads((root / file).read_bytes())
                if not isinstance(document, dict) or "shapes" not in document:
                    continue
                found = by_name.get(file) or listing.photo_named(document.get("imagePath") or "", file)
                photo = root / found if found else _photo_elsewhere(root / file, document)
                if photo is None:
                    notes.append(Problem.of(root / file, "has no photo"))
                elif photo in drawings:
                    words = f"and {drawings[photo].file} both label {photo}; remove one"
                    problems.append(Problem.of(root / file, words))
                else:
                    size = as_size(document.get("imageHeight"), document.get("imageWidth"))
                    drawings[photo] = Drawing(root / file, photo, list(map(_shape, document["shapes"])), size)
        except InputError as error:
            if file in by_name:
                problems.append(Problem(root / file, str(error)))
    # A picture named after a labelled photo, and in its place, is a mask that was exported from it.
    seen = {
        (folder_words(p), bare_stem(p)[0])
        for p in photos
        if root / p in drawings or (problems and p in paired)
    }
    unlabelled = [root / p for p in photos if (folder_words(p), bare_stem(p)[0]) not in seen]
    pairs = partial(to_pairs, listing, list(drawings.values()))
    return Labelling("LabelMe", len(drawings) + len(problems), pairs, unlabelled, problems, notes)


def write(path: Path, photo_name: str, labels: NDArray[np.uint8]) -> None:
    """Write polygons that LabelMe's own export turns back into the very same pixels."""
    shapes: list[dict[str, Any]] = [
        {"label": name, "points": points, "group_id": None, "shape_type": "polygon", "flags": {}}
        for name, value in (("crack", 1), ("__ignore__", VOID))
        for points in outlines(labels == value)
    ]
    height, width = labels.shape
    photo = {"imagePath": photo_name, "imageData": None, "imageHeight": height, "imageWidth": width}
    path.write_text(
        json.dumps({"version": "5.5.0", "flags": {}, "shapes": shapes, **photo}), encoding="utf-8"
    )


def outlines(region: NDArray[np.bool_], left: int = 0) -> Iterator[list[list[float]]]:
    """Polygons through the centres of a region's edge pixels. They have no holes, so loops are cut up."""
    contours, tree = cv2.findContours(region.astype(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for number, contour in enumerate(contours):
        _, _, hole, parent = tree[0, number]
        if parent < 0 and hole < 0:
            points = (contour[:, 0] + (float(left), 0.0)).tolist()
            if is_large_rectangle(np.array(points)):  # One more point keeps it from passing for a box.
                points.append((points[3] + np.sign(np.subtract(points[0], points[3]))).tolist())
            yield points + points[-1:] * (3 - len(points))
        elif parent < 0:
            x, y, width, height = cv2.boundingRect(contour)
            parts = cv2.connectedComponents(region[y : y + height, x : x + width].astype(np.uint8))[1]
            loop = parts == parts[contour[0, 0, 1] - y, contour[0, 0, 0] - x]
            columns = []
            while hole >= 0:
                columns.append(int(contours[hole][:, 0, 0].min()) + 1 - x)
                hole = tree[0, hole, 0]
            cut = sorted(columns)[len(columns) // 2]
            for start, half in ((0, loop[:, :cut]), (cut, loop[:, cut:])):
                for points in outlines(half, left + x + start):
                    yield [[across, down + y] for across, down in points]


def _shape(entry: dict[str, Any]) -> Shape:
    label, kind = str(entry["label"] or ""), entry.get("shape_type") or "polygon"
    points = as_points(entry["points"])
    match kind:
        case "polygon" | "quadrilateral":
            return polygon(label, partial(sketch, "polygon"), points)
        case "oriented_rectangle" | "rotation":
            return Shape(label, partial(sketch, "polygon", points), is_box=True)
        case "line" | "linestrip":
            return Shape(label, partial(sketch, "line", points))
        case "rectangle":
            return Shape(label, partial(sketch, "polygon", box_corners(points)), is_box=True)
        case "circle":
            return dot(label, points[0], float(np.hypot(*(points[1] - points[0]))))
        case "point":
            return dot(label, points[0])
        case "points":
            return Shape(label, partial(sketch, "dots", points))
        case "mask":
            return Shape(label, partial(_pasted, base64.b64decode(entry["mask"]), points))
    return Shape(label, None)


def _pasted(png: bytes, corners: Points, _: tuple[int, int]) -> Patch:
    left, top = corners.min(0).astype(int).tolist()
    return top, left, np.asarray(Image.open(io.BytesIO(png), formats=["PNG"]).convert("L")) > 0


def _photo_elsewhere(file: Path, document: dict[str, Any]) -> Path | None:
    """The photo outside the folder that a file links to, or else a cached copy of the one that it embeds."""
    written = written_path(document.get("imagePath") or "")
    if os.path.isfile(linked := file.parent / written):  # noqa: PTH113 (Path.is_file raises on a bad name)
        return linked
    if not document.get("imageData"):
        return None
    data = base64.b64decode(document["imageData"])
    suffix = ".png" if data.startswith(b"\x89PNG") else ".jpg"
    copy = cache_folder() / "embedded" / hashlib.sha256(data).hexdigest()[:16] / f"{file.stem}{suffix}"
    if not copy.exists():
        with replacing(copy) as partial_copy:
            partial_copy.write_bytes(data)
    return copy
