"""A mask, and the photo if there is one, to a list of measured cracks."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import accumulate, islice, pairwise
from typing import Any

import numpy as np

from crackkeras.errors import InputError
from crackkeras.measuring.branches import Branch, find_branches
from crackkeras.measuring.centrelines import Centreline, draw_centrelines
from crackkeras.measuring.crack import Crack as Crack
from crackkeras.measuring.opening import find_strokes, hold_widths
from crackkeras.measuring.patterns import find_pattern
from crackkeras.measuring.pictures import Floats, Windowed
from crackkeras.measuring.profiles import fit_profiles
from crackkeras.measuring.scale import Scale
from crackkeras.measuring.skeleton import Skeleton, find_skeleton
from crackkeras.measuring.stations import Stations, place_stations
from crackkeras.measuring.summary import summarise, summarise_widths
from crackkeras.measuring.widths import widths_from_mask, widths_from_photo

SHORTEST_PX = 16
_LONGEST_BLOB_PX = 64
_LEAST_ELONGATION = 0.05


@dataclass(frozen=True)
class _Traced:
    """A crack before its width is read."""

    branches: list[Branch]
    centrelines: list[Centreline]
    lines: list[Floats]
    length_px: float
    gap_px: float
    area_px: int
    runs_off: bool

    @property
    def mask_width_px(self) -> float:
        return self.area_px / (self.length_px - self.gap_px)

    @property
    def is_speck(self) -> bool:
        """Short; a pore, under three times as long as it is wide; or dust, sparser than any line."""
        is_short = self.length_px < max(SHORTEST_PX, min(math.sqrt(3 * self.area_px), _LONGEST_BLOB_PX))
        return is_short or self.gap_px > 0.7 * self.length_px or self.mask_width_px < 0.6


def measure_cracks(
    mask: Windowed, photo: Windowed | None = None, *, scale: Scale | float | None = None
) -> list[Crack]:
    """Measure each crack in a mask, longest first.

    Both pictures are only ever read by window, as `picture[top:bottom, left:right]`, so an object with that
    and a `shape` can stand for a raster that does not fit in memory.

    Args:
        mask: `(H, W)`. Whatever is not zero is crack.
        photo: uint8 `(H, W, 3)` RGB or `(H, W)` grey. Without it, widths are the mask's.
        scale: Millimetres a pixel, or a `Scale`. Without it, there are no millimetres.
    """
    _check(mask, photo)
    scale = scale if scale is None or isinstance(scale, Scale) else Scale.uniform(scale)
    skeleton = find_skeleton(mask, photo)
    if skeleton is None or not (traced := _trace(skeleton, mask, photo)):
        return []
    traced.sort(key=lambda crack: -crack.length_px)
    cracks = []
    for number, (crack, stations) in enumerate(zip(traced, _read_widths(traced, photo), strict=True), 1):
        cells, pattern_px = find_pattern(crack.lines, crack.length_px, crack.mask_width_px)
        measures: dict[str, Any] = {
            "number": number,
            "length_px": round(crack.length_px, 2),
            "gap_px": round(crack.gap_px, 2),
            "mask_width_px": round(crack.mask_width_px, 2),
            "area_px": crack.area_px,
            **summarise(stations, has_photo=photo is not None),
            **_direction(crack.lines),
            "branches": len(crack.branches),
            "loops": _loops(crack.branches),
            "cells": cells,
            "pattern_area_px": pattern_px,
            "runs_off": crack.runs_off,
            "centrelines": [line.astype(np.float32) for line in crack.lines],
            "stations": stations,
        }
        cracks.append(Crack(**measures, **({} if scale is None else _in_mm(crack, measures, scale))))
    return cracks


def _trace(skeleton: Skeleton, mask: Windowed, photo: Windowed | None) -> list[_Traced]:
    branches, crack_of = find_branches(skeleton, photo)
    areas, runs_off = np.bincount(crack_of, skeleton.area), np.bincount(crack_of, skeleton.at_border) > 0
    groups: dict[int, list[Branch]] = defaultdict(list)
    for branch in branches:
        if areas[label := crack_of[branch.pixels[0]]] >= SHORTEST_PX / 2:
            groups[label].append(branch)
    if not groups:
        return []
    drawn = iter(draw_centrelines(skeleton, [b for group in groups.values() for b in group], mask, photo))
    traced = []
    for label, group in groups.items():
        centrelines = list(islice(drawn, len(group)))
        lines, gap = [line.points for line in centrelines], sum(line.gap_px for line in centrelines)
        area = round(areas[label])
        traced.append(
            _Traced(
                group,
                centrelines,
                lines,
                _length(np.concatenate(lines), lines),
                gap,
                area,
                bool(runs_off[label]),
            )
        )
    return [crack for crack in traced if not crack.is_speck]


def _read_widths(traced: list[_Traced], photo: Windowed | None) -> list[Stations]:
    """Each crack's stations. All are read at once, since most cracks have too few to be worth a call."""
    centrelines = [line for crack in traced for line in crack.centrelines]
    stations, points, normals = place_stations(centrelines)
    firsts = np.cumsum([0] + [len(crack.branches) for crack in traced])
    crack_of = firsts.searchsorted(stations.branch, "right") - 1
    if photo is None:
        stations = widths_from_mask(stations, crack_of, np.array([crack.mask_width_px for crack in traced]))
    else:
        fits = fit_profiles(photo, points, normals, (stations.read_px[:, 1] + 1) / 2)
        stations = widths_from_photo(stations, crack_of, fits)
    strokes = find_strokes([b for crack in traced for b in crack.branches], centrelines, stations.branch)
    stations = hold_widths(stations, *strokes, crack_of)
    starts = stations.branch.searchsorted(firsts)
    stations = replace(stations, branch=stations.branch - firsts[crack_of])
    return [stations[start:stop] for start, stop in pairwise(starts)]


def _check(mask: Windowed, photo: Windowed | None) -> None:
    if len(mask.shape) != 2:
        raise InputError(f"the mask has shape {mask.shape}: give one of shape (height, width)")
    if getattr(mask, "dtype", np.dtype(bool)).kind == "f":
        raise InputError("the mask holds fractions: give a threshold's result, such as `probability > 0.5`")
    if photo is not None and tuple(photo.shape[:2]) != tuple(mask.shape):
        raise InputError(f"the photo has shape {photo.shape} and the mask {mask.shape}: give them one size")
    if (dtype := getattr(photo, "dtype", np.uint8)) != np.uint8:
        raise InputError(f"the photo holds {dtype}: give uint8 levels from 0 to 255")


def _in_mm(crack: _Traced, in_px: dict[str, Any], scale: Scale) -> dict[str, Any]:
    points, stations, pattern_px = np.concatenate(crack.lines), in_px["stations"], in_px["pattern_area_px"]
    if not scale.covers(points):
        return {}
    length = _length(scale.to_mm(points), crack.lines)
    pixel_mm2 = float(scale.area_mm2(stations.points).mean())
    gap = crack.gap_px * length / crack.length_px
    factor = scale.across_mm(stations.points, stations.normals)
    return {
        "length_mm": round(length, 3),
        "gap_mm": round(gap, 3),
        "area_mm2": round(crack.area_px * pixel_mm2, 4),
        "pattern_area_mm2": pattern_px and round(pattern_px * pixel_mm2, 1),
        "mask_width_mm": round(crack.area_px * pixel_mm2 / (length - gap), 4),
        "station_mm_per_px": factor,
        **summarise_widths(stations, in_px["width_status"], in_px["max_width_px"] is not None, factor),
    }


def _length(points: Floats, lines: list[Floats]) -> float:
    """The length along `points`, which are those of the lines one after another, wherever they now lie."""
    steps = np.hypot(*(points[1:] - points[:-1]).T)
    steps[[stop - 1 for stop in accumulate(map(len, lines[:-1]))]] = 0
    return float(steps.sum())


def _direction(lines: list[Floats]) -> dict[str, Any]:
    """The main axis of the crack's length, and how much of it runs one way.

    Points are complex, with y up. Squaring one doubles its angle, so that opposite directions agree.
    """
    paths = [line.view(complex).ravel().conj() for line in lines]
    steps = np.abs(np.concatenate([path[1:] - path[:-1] for path in paths]))
    middles = np.concatenate([(path[1:] + path[:-1]) / 2 for path in paths])
    offsets = middles - steps @ middles / steps.sum()
    axis = steps @ offsets**2 / (steps @ np.abs(offsets) ** 2)
    # Chords of 32 px give the way that a branch runs, and pass over its wiggles.
    chords = np.array([b - a for path in paths for a, b in pairwise([*path[:-1:32].tolist(), path[-1]])])
    sizes = np.abs(chords) + 1e-9
    angle = round(float(np.angle(axis, deg=True)) / 2 % 180, 1) % 180
    return {
        "orientation_deg": angle if abs(axis) >= _LEAST_ELONGATION else None,
        "alignment": round(float(abs((chords**2 / sizes).sum()) / sizes.sum()), 2),
    }


def _loops(branches: list[Branch]) -> int:
    """Euler's formula for a connected graph."""
    ends = [node for branch in branches for node in branch.nodes]
    return len(branches) - ends.count(None) - len(set(ends) - {None}) + 1
