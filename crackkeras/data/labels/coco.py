"""COCO: one JSON file of polygons and run lengths for many photos."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as coco_mask

from crackkeras.data.labels.naming import split_named
from crackkeras.data.labels.pairing import Labelling, Listing, grouped
from crackkeras.data.labels.shapes import (
    Drawing,
    Patch,
    Points,
    Shape,
    as_points,
    as_size,
    from_indexes,
    is_background,
    polygon,
    reading,
    sketch,
    window,
)
from crackkeras.media.masks import VOID

_CATEGORIES = {1: (1, "crack"), VOID: (2, "ignore")}


def find(listing: Listing) -> Labelling:
    return from_indexes("COCO", listing, listing.ending(".json"), _read)


def fill(points: Points, size: tuple[int, int]) -> Patch:
    """Fill a polygon by COCO's rule, in which a pixel's centre is at 0.5."""
    if len(points) < 3:
        return sketch("line", points, size)
    top, left, height, width = window(points, size, 2)
    (runs,) = coco_mask.frPyObjects([(points - (left, top)).ravel().tolist()], height, width)
    _, skipped, pixels = _unpacked(runs, (height, width))
    return top, left + skipped, pixels


def from_runs(counts: Sequence[int], pixels: int) -> NDArray[np.bool_]:
    """Flat pixels from run lengths that start with the background."""
    _check_total(counts, pixels)
    return np.repeat(np.arange(len(counts)) % 2 == 1, counts)


def annotations_of(labels: NDArray[np.uint8]) -> Iterator[dict[str, Any]]:
    """One annotation for each connected piece, without ids. Run lengths keep holes, as polygons would not."""
    height, width = labels.shape
    for value, (category, _) in _CATEGORIES.items():
        _, pieces, boxes, _ = cv2.connectedComponentsWithStats((labels == value).astype(np.uint8))
        for number, (x, y, w, h, area) in enumerate(boxes.tolist()[1:], 1):
            columns, rows = np.nonzero(number == pieces[y : y + h, x : x + w].T)
            places = (columns + x) * height + rows + y
            edges = np.setxor1d(places, places + 1)
            counts = np.trim_zeros(np.diff(edges, prepend=0, append=height * width), "b").tolist()
            runs = coco_mask.frPyObjects({"size": [height, width], "counts": counts}, height, width)
            segmentation = {"size": [height, width], "counts": runs["counts"].decode()}
            extent = {"area": area, "bbox": [x, y, w, h]}
            yield {"category_id": category, "iscrowd": 0, "segmentation": segmentation, **extent}


def write(path: Path, photos: Sequence[tuple[str, tuple[int, ...], list[dict[str, Any]]]]) -> None:
    """Write the index of photos, each given as its file name, `(height, width)` and annotations."""
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for number, (name, (height, width), found) in enumerate(photos, 1):
        images.append({"id": number, "file_name": name, "height": height, "width": width})
        annotations += [
            {"id": i, "image_id": number, **one} for i, one in enumerate(found, len(annotations) + 1)
        ]
    used = {1} | {annotation["category_id"] for annotation in annotations}
    categories = [{"id": number, "name": name} for number, name in _CATEGORIES.values() if number in used]
    document = {
        "info": {},
        "licenses": [],
        "categories": categories,
        "images": images,
        "annotations": annotations,
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document), encoding="utf-8")


def _read(file: Path) -> tuple[list[Drawing], set[str]]:
    with reading(file, "COCO"):
        document = json.loads(file.read_bytes())
        if not isinstance(document, dict) or not {"images", "categories"} <= set(document):
            return [], set()
        names = {str(category["id"]): str(category["name"]) for category in document["categories"]}
        # Roboflow lists the project's name as a category above the real ones.
        headings = {
            c.get("supercategory") for c in document["categories"] if c.get("supercategory") != c["name"]
        }
        by_image = grouped(document["annotations"], lambda annotation: str(annotation["image_id"]))
        # Label Studio shows a photo upright, but scales its points to the size of the pixels as stored.
        stretched = "Label Studio" in str(document.get("info"))
        drawings, split = [], split_named([file.stem])
        for image in document["images"]:
            shapes = [
                shape
                for annotation in by_image.pop(str(image["id"]), [])
                for shape in _shapes(names[str(annotation["category_id"])], annotation.get("segmentation"))
            ]
            shapes.sort(key=lambda shape: not is_background(shape.label))
            size = as_size(image.get("height"), image.get("width"))
            drawings.append(Drawing(file, Path(image["file_name"]), shapes, size, split, stretched))
        if by_image:
            raise ValueError(f"an annotation is for image {next(iter(by_image))}, which is not listed")
        return drawings, set(names.values()) - headings


def _shapes(label: str, segmentation: Any) -> list[Shape]:
    if not segmentation:
        return [Shape(label, None)]
    if isinstance(segmentation, dict):
        return [Shape(label, partial(_unpacked, segmentation))]
    rings = segmentation if isinstance(segmentation[0], list) else [segmentation]
    return [polygon(label, fill, as_points(ring)) for ring in rings if ring]


def _unpacked(runs: dict[str, Any], size: tuple[int, int]) -> Patch:
    if as_size(*runs["size"]) != size:
        raise ValueError(f"run lengths are for a height and width of {runs['size']}, not {list(size)}")
    height, packed = size[0], runs["counts"]
    counts = list(map(int, packed)) if isinstance(packed, list) else _counts(packed)
    _check_total(counts, height * size[1])
    # Runs go down the columns. Leave out the empty columns at each end, as a photo may have many shapes.
    left = counts[0] // height
    counts[0] %= height
    if len(counts) % 2:
        counts[-1] %= height
    return 0, left, from_runs(counts, sum(counts)).reshape(-1, height).T


def _counts(packed: str | bytes) -> list[int]:
    """Unpack run lengths, which pycocotools would paint without checking that they fill the photo.

    Each is signed, five bits to a letter, and from the fourth on is a difference from the last but one.
    """
    counts: list[int] = []
    value = shift = 0
    for letter in packed.encode() if isinstance(packed, str) else packed:
        bits = letter - ord("0")
        value, shift = value + ((bits % 32) << shift), shift + 5
        if bits < 32:
            value -= (bits >= 16) << shift
            counts.append(value + (counts[-2] if len(counts) > 2 else 0))
            value = shift = 0
    return counts


def _check_total(counts: Sequence[int], pixels: int) -> None:
    if sum(counts) != pixels or min(counts, default=0) < 0:
        raise ValueError(f"run lengths add up to {sum(map(abs, counts))} pixels, not {pixels}")
