"""Cracks of known size, drawn on real photos of crack-free walls.

Places are complex numbers, x + iy. A stroke is a row of places, with the crack's width at each.
"""

from collections.abc import Sequence
from itertools import cycle, islice, pairwise, product
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

SIDE = 448
_FINE = 8  # Outlines are drawn so many times larger, and averaged down.
_WIDTHS_PX = ((0.7, 2), (2, 5), (5, 25))
_FIGURES = ("line", "bow", "wander", "wedge", "fork", "ring", "lattice", "line")
_STEPS = np.linspace(-0.5, 0.5, 301)

Stroke = tuple[NDArray[np.complex128], NDArray[np.float64]]


class Truth(NamedTuple):
    length_px: float
    mean_width_px: float
    max_width_px: float


def write_phantoms(walls: Sequence[Path], out: Path, count: int, seed: int = 0) -> dict[str, Truth]:
    """Fill `photos`, `masks` and `loose_masks` with one crack a picture, and return their sizes by name."""
    rng, truths = np.random.default_rng(seed), {}
    plainest = sorted((cv2.resize(cv2.imread(str(wall)), (SIDE, SIDE)) for wall in walls), key=_darkest_mark)
    for folder in ("photos", "masks", "loose_masks"):
        (out / folder).mkdir(parents=True)
    for number, (figure, widths) in enumerate(islice(cycle(product(_FIGURES, _WIDTHS_PX)), count)):
        strokes = _strokes(figure, np.exp(rng.uniform(*np.log(widths))), rng)
        wall, name = plainest[rng.integers(len(plainest) // 3)], f"{number:04}-{figure}"
        cv2.imwrite(str(out / "photos" / f"{name}.jpg"), _photograph(wall, _cover(strokes), rng))
        for folder, slack in (("masks", 0), ("loose_masks", 2 * rng.uniform(1, 3))):
            # A mask that is under a pixel wide would fall to pieces.
            cover = _cover([(places, np.maximum(width + slack, 1.05)) for places, width in strokes])
            cv2.imwrite(str(out / folder / f"{name}.png"), (cover >= 0.5) * np.uint8(255))
        lengths = np.concatenate([np.abs(np.diff(places)) for places, _ in strokes])
        between = np.concatenate([(width[1:] + width[:-1]) / 2 for _, width in strokes])
        truths[name] = Truth(lengths.sum(), np.average(between, weights=lengths), between.max())
    return truths


def _darkest_mark(wall: NDArray[np.uint8]) -> float:
    grey = cv2.GaussianBlur(cv2.cvtColor(wall, cv2.COLOR_BGR2GRAY), (0, 0), 2)
    return float(cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, np.ones((31, 31))).max() / grey.mean())


def _strokes(figure: str, width: float, rng: Generator) -> list[Stroke]:
    line = _STEPS * rng.uniform(230, 340) + 0j
    if figure == "bow":
        line += 1j * rng.uniform(150, 300) * (_STEPS**2 - 0.1)
    elif figure == "wander":
        line += 1j * rng.uniform(8, 22) * np.sin(_STEPS * rng.uniform(8, 14) + rng.uniform(0, 7))
    elif figure == "ring":
        line = rng.uniform(70, 150) * np.exp(2j * np.pi * _STEPS)
    lines = [line]
    if figure == "fork":
        lines.append((_STEPS + 0.5) * rng.uniform(110, 160) * np.exp(1j * rng.uniform(0.8, 1.5)))
    elif figure == "lattice":
        lines = [(line + 55j * side) * way for side in (-1, 1) for way in (1, 1j)]
    widths = width * (1 + 0.6 * (_STEPS - 0.5) * (figure == "wedge"))
    turn, middle = np.exp(1j * rng.uniform(0, np.pi)), SIDE * (0.5 + 0.5j) + complex(*rng.uniform(-9, 9, 2))
    return [(middle + turn * places, widths) for places in lines]


def _cover(strokes: list[Stroke]) -> NDArray[np.float32]:
    """The share of each pixel that lies within the strokes."""
    canvas = np.zeros((SIDE * _FINE, SIDE * _FINE), np.uint8)
    for places, widths in strokes:
        heading = np.gradient(places)
        # OpenCV also fills the pixels on an outline, which adds the larger of its steps across and down.
        rim = np.maximum(np.abs(heading.real), np.abs(heading.imag)) / np.abs(heading)
        half = 1j * heading / np.abs(heading) * (widths * _FINE - rim) / 2
        for (a, b), (d, c) in pairwise(zip(places * _FINE - half, places * _FINE + half, strict=True)):
            corners = np.rint(16 * np.array([a, b, c, d]).view(float).reshape(4, 2)).astype(np.int32)
            cv2.fillConvexPoly(canvas, corners, 255, shift=4)
    return np.float32(cv2.resize(canvas, (SIDE, SIDE), interpolation=cv2.INTER_AREA)) / 255


def _photograph(wall: NDArray[np.uint8], cover: NDArray[np.float32], rng: Generator) -> NDArray[np.uint8]:
    """The crack takes a share of the light, a lens blurs it, and a sensor adds noise."""
    taken = rng.uniform(0.4, 0.95) * cv2.GaussianBlur(cover, (0, 0), rng.uniform(0.5, 1.2))
    levels = wall * (1 - taken[..., None]).clip(0) ** (1 / 2.2) + rng.normal(0, 2, (SIDE, SIDE, 1))
    return levels.clip(0, 255).round().astype(np.uint8)
