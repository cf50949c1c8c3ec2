"""A photo's two pictures in the report: a small copy, and an overlay of its mask and numbered cracks."""

import base64
import io
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from crackkeras.measuring.crack import Crack
from crackkeras.measuring.pictures import WINDOW_PX, Floats, Windowed
from crackkeras.measuring.scale import Scale

PREVIEW_PX = 1200
MOST_NUMBERS = 150
_NUMBER_SIZE = 1 / 42
MASK_COLOUR = (255, 0, 170)
WIDEST_COLOUR = "#ffe600"


def draw_preview(photo: Windowed) -> bytes:
    """The photo as a JPEG of at most `PREVIEW_PX` a side."""
    file = io.BytesIO()
    Image.fromarray(shrink_photo(photo)).save(file, "JPEG", quality=82)
    return file.getvalue()


def shrink_photo(photo: Windowed) -> NDArray[np.uint8]:
    """The photo at no more than `PREVIEW_PX` a side."""
    return _shrink(photo, lambda window: window)


def shrink_mask(mask: Windowed) -> NDArray[np.bool_]:
    """The mask at the size of `shrink_photo`, with its hairlines kept."""
    return _shrink(mask, lambda window: (window != 0).view(np.uint8) * np.uint8(255)) > 0


def draw_overlay(mask: Windowed, cracks: Sequence[Crack], scale: Scale | None) -> str:
    """An SVG to lay over the preview, in the photo's own pixels."""
    height, width = mask.shape
    tint, file = Image.fromarray(shrink_mask(mask).view(np.uint8)), io.BytesIO()
    tint.putpalette((0, 0, 0, *MASK_COLOUR))
    tint.save(file, "PNG", transparency=bytes([0, 130]), compress_level=3)
    size = max(width, height) * _NUMBER_SIZE
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="-0.5 -0.5 {width} {height}" width="{width}" '
        f'height="{height}" font-family="sans-serif" font-size="{size:.1f}" font-weight="bold">',
        f'<image x="-0.5" y="-0.5" width="{width}" height="{height}" preserveAspectRatio="none" '
        f'href="data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"/>',
    ]
    if scale is not None and scale.marker is not None:
        corners = " ".join(f"{x:.1f},{y:.1f}" for x, y in scale.marker)
        parts.append(
            f'<polygon points="{corners}" fill="none" stroke="#00b4ff" stroke-width="{size / 8:.1f}"/>'
        )
    marks = "".join(
        f"M{a:.1f} {b:.1f}L{c:.1f} {d:.1f}" for (a, b), (c, d) in widest_marks(cracks, mask.shape)
    )
    for colour, thickness in (("#000", size / 5), (WIDEST_COLOUR, size / 10)):
        parts.append(f'<path class="widest" d="{marks}" stroke="{colour}" stroke-width="{thickness:.1f}"/>')
    parts.append(f'<g text-anchor="middle" fill="#fff" stroke="#000" stroke-width="{size / 5:.1f}" ')
    parts.append('stroke-linejoin="round" paint-order="stroke">')
    for number, (x, y) in place_numbers(cracks, mask.shape).items():
        parts.append(f'<text x="{x:.0f}" y="{y + 0.35 * size:.0f}">{number}</text>')
    return "\n".join([*parts, "</g></svg>\n"])


def widest_marks(cracks: Sequence[Crack], shape: tuple[int, ...]) -> Floats:
    """`(n, 2, 2)` ticks, two a crack, that close on it like a caliper's jaws where it is widest."""
    ticks, size = [], max(shape) * _NUMBER_SIZE
    for crack in cracks[:MOST_NUMBERS]:
        at = crack.stations.widest(has_width=crack.max_width_px is not None)
        reach = (crack.max_width_px or crack.max_width_high_px) / 2 + np.array([[0], [0.7 * size]])
        ticks += [crack.stations.points[at] + side * reach * crack.stations.normals[at] for side in (-1, 1)]
    return np.reshape(ticks, (-1, 2, 2))


def place_numbers(cracks: Sequence[Crack], shape: tuple[int, ...]) -> dict[int, tuple[float, float]]:
    """Where to write the longest cracks' numbers: on each crack, clear of the border and of other marks."""
    places: dict[int, tuple[float, float]] = {}
    size = max(shape) * _NUMBER_SIZE
    for crack in cracks[:MOST_NUMBERS]:
        line = max(crack.centrelines, key=len)
        offers = line[(np.array([0.5, 0.35, 0.65, 0.2, 0.8, 0.05, 0.95]) * len(line)).astype(int)]
        offers = np.minimum(np.maximum(offers, 0.8 * size), np.array(shape[1::-1]) - 0.8 * size)
        apart = np.linalg.norm(offers[:, None] - [(crack.widest_x, crack.widest_y), *places.values()], axis=2)
        x, y = offers[apart.min(axis=1, initial=2 * size).argmax()].tolist()
        places[crack.number] = x, y
    return places


def _shrink(picture: Windowed, to_levels: Callable[[NDArray[Any]], NDArray[np.uint8]]) -> NDArray[np.uint8]:
    """Average over whole blocks of pixels, a window at a time."""
    height, width = picture.shape[:2]
    factor = -(-max(height, width) // PREVIEW_PX)
    side = max(1, WINDOW_PX // factor)
    small = np.empty((-(-height // factor), -(-width // factor), *picture.shape[2:]), np.uint8)
    for top, left in product(range(0, small.shape[0], side), range(0, small.shape[1], side)):
        window = picture[top * factor : (top + side) * factor, left * factor : (left + side) * factor]
        part = small[top : top + side, left : left + side]
        part[:] = cv2.resize(to_levels(window), part.shape[1::-1], interpolation=cv2.INTER_AREA).reshape(
            part.shape
        )
    return small
