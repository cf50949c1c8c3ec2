"""CVAT for images 1.1: one XML file of shapes for many photos."""

from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from crackkeras.data.labels.coco import fill, from_runs
from crackkeras.data.labels.naming import split_named
from crackkeras.data.labels.pairing import Labelling, Listing
from crackkeras.data.labels.shapes import (
    Drawing,
    Patch,
    Points,
    Shape,
    as_points,
    as_size,
    box_corners,
    from_indexes,
    polygon,
    reading,
    sketch,
)
from crackkeras.errors import InputError
from crackkeras.media.decoding import MAX_PIXELS


def find(listing: Listing) -> Labelling:
    return from_indexes("CVAT", listing, listing.ending(".xml"), _read)


def _read(file: Path) -> tuple[list[Drawing], set[str]]:
    with reading(file, "CVAT XML"):
        root = ElementTree.parse(file).getroot()
        if root.tag == "annotation" and root.find("object/bndbox") is not None:
            raise InputError(f"{file} marks cracks with boxes, not outlines; export labels for segmentation")
        if root.find("{*}track") is not None:
            raise InputError(f"{file} holds video tracks; export it as 'CVAT for images 1.1'")
        drawings = []
        for image in root.iterfind("{*}image[@name]"):
            layers = sorted(image, key=lambda element: int(element.get("z_order", 0)))
            shapes = [shape for element in layers for shape in _shapes(element)]
            size, split = (
                as_size(image.get("height"), image.get("width")),
                split_named([image.get("subset", "")]),
            )
            drawings.append(Drawing(file, Path(image.attrib["name"]), shapes, size, split))
        declared = root.iterfind("{*}meta//{*}label")
        names = {
            label.findtext("{*}name", "").strip() for label in declared if label.findtext("{*}type") != "tag"
        }
        return drawings, names


def _shapes(element: ElementTree.Element) -> list[Shape]:
    kind, given = element.tag.rpartition("}")[2], element.attrib
    if kind == "tag":
        return []
    label = given["label"]
    match kind:
        case "polygon":
            return [polygon(label, fill, _points(given["points"]))]
        case "polyline":
            return [Shape(label, partial(sketch, "line", _points(given["points"])))]
        case "points":
            return [Shape(label, partial(sketch, "dots", _points(given["points"])))]
        case "mask":
            top, left, height, width = (
                int(float(given[name])) for name in ("top", "left", "height", "width")
            )
            return [Shape(label, partial(_brushed, given["rle"], top, left, height, width))]
        case "box":
            outline = box_corners(as_points([given[name] for name in ("xtl", "ytl", "xbr", "ybr")]))
        case "ellipse":
            centre, radii = as_points([given[name] for name in ("cx", "cy", "rx", "ry")])
            angles = np.linspace(0, 2 * np.pi, 90, endpoint=False)
            outline = centre + radii * np.column_stack([np.cos(angles), np.sin(angles)])
        case _:
            return [Shape(label, None)]
    angle, middle = np.radians(float(given.get("rotation", 0))), outline.mean(0)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    return [Shape(label, partial(fill, as_points(middle + (outline - middle) @ turn)), is_box=kind == "box")]


def _points(text: str) -> Points:
    return as_points([point.split(",") for point in text.strip("; \n").split(";")])


def _brushed(runs: str, top: int, left: int, height: int, width: int, _: tuple[int, int]) -> Patch:
    """The brush's run lengths go row by row within its own box."""
    if height * width > MAX_PIXELS:
        raise ValueError(f"a mask is {width} x {height} pixels")
    return top, left, from_runs([int(run) for run in runs.split(",")], height * width).reshape(height, width)
