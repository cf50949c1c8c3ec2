"""A mask, and the photo if there is one, to a list of measured cracks."""

import math
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from crackkeras.errors import InputError
from crackkeras.measuring.branches import Branch, find_branches
from crackkeras.measuring.centrelines import draw_centrelines
from crackkeras.measuring.crack import Crack as Crack
from crackkeras.measuring.pictures import Floats, Windowed
from crackkeras.measuring.profiles import Fits, fit_profiles
from crackkeras.measuring.scale import Scale
from crackkeras.measuring.skeleton import find_skeleton
from crackkeras.measuring.widths import (
    Stations,
    WidthStatus,
    place_stations,
    widths_from_mask,
    widths_from_photo,
)

SHORTEST_PX = 16
_LONGEST_BLOB_PX = 64
_LEAST_ELONGATION = 0.05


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
    if (skeleton := find_skeleton(mask, photo)) is None:
        return []
    branches, crack_of = find_branches(skeleton)
    areas, runs_off = np.bincount(crack_of, skeleton.area), np.bincount(crack_of, skeleton.at_border) > 0
    groups: dict[int, list[Branch]] = defaultdict(list)
    for branch in branches:
        if areas[label := crack_of[branch.pixels[0]]] >= SHORTEST_PX / 2:
            groups[label].append(branch)
    if not groups:
        return []

    centrelines = draw_centrelines(skeleton, [b for group in groups.values() for b in group], mask, photo)
    stations, points, normals = place_stations(centrelines)
    fits = None if photo is None else fit_profiles(photo, points, normals, (stations.width_px + 1) / 2)
    cracks, stop = [], 0
    for label, group in groups.items():
        start, stop = stop, stop + len(group)
        lines = [line.points for line in centrelines[start:stop]]
        length, area = _length(lines), round(areas[label])
        if length < max(SHORTEST_PX, min(math.sqrt(2 * area), _LONGEST_BLOB_PX)):
            continue  # A speck: short, or under twice as long as it is wide.
        if area < 0.6 * length:
            continue  # Dust: even a diagonal one pixel wide has more pixels than this.
        own = slice(*np.searchsorted(stations.branch, [start, stop]))
        own_stations = replace(stations[own], branch=stations.branch[own] - start)
        crack = Crack(
            length_px=round(length, 2),
            mask_width_px=round(area / length, 2),
            area_px=area,
            **_widths(own_stations, None if fits is None else fits[own], area / length),
            **_direction(lines),
            branches=len(group),
            loops=_loops(group),
            runs_off=bool(runs_off[label]),
            centrelines=[line.astype(np.float32) for line in lines],
        )
        cracks.append(crack if scale is None else _in_mm(crack, scale))
    cracks.sort(key=lambda crack: -crack.length_px)
    return [replace(crack, number=number) for number, crack in enumerate(cracks, 1)]


def _check(mask: Windowed, photo: Windowed | None) -> None:
    if len(mask.shape) != 2:
        raise InputError(f"the mask has shape {mask.shape}: give one of shape (height, width)")
    if getattr(mask, "dtype", np.dtype(bool)).kind == "f":
        raise InputError("the mask holds fractions: give a threshold's result, such as `probability > 0.5`")
    if photo is not None and tuple(photo.shape[:2]) != tuple(mask.shape):
        raise InputError(f"the photo has shape {photo.shape} and the mask {mask.shape}: give them one size")
    if (dtype := getattr(photo, "dtype", np.uint8)) != np.uint8:
        raise InputError(f"the photo holds {dtype}: give uint8 levels from 0 to 255")


def _widths(stations: Stations, fits: Fits | None, mask_width_px: float) -> dict[str, Any]:
    status: WidthStatus = "measured"
    if fits is None:
        stations = widths_from_mask(stations, mask_width_px)
    else:
        stations, status = widths_from_photo(stations, fits)
    origin = {"width_source": "mask" if fits is None else "photo", "width_status": status}
    return {"stations": stations, **origin, **_summary(stations, status, 1, "px")}


def _summary(stations: Stations, status: WidthStatus, factor: Floats | float, unit: str) -> dict[str, Any]:
    """The mean and the maximum width, and their bound, which is rounded up so that it still holds."""
    width, digits = stations.estimate_px * factor, 4 if unit == "mm" else 2
    read, mean, widest, under = np.isfinite(width), None, None, None
    if status == "measured":
        mean = round(float(np.average(width[read], weights=stations.stretch_px[read])), digits)
    elif status == "below resolution":
        under = math.ceil(np.nanmax(stations.bound_px * factor) * 10**digits) / 10**digits
    if stations.resolved.any():
        widest = round(float(np.nanmax(width)), digits)
    return {f"mean_width_{unit}": mean, f"max_width_{unit}": widest, f"width_under_{unit}": under}


def _in_mm(crack: Crack, scale: Scale) -> Crack:
    points = np.concatenate(crack.centrelines)
    if not scale.covers(points):
        return crack
    length = _length([scale.to_mm(line) for line in crack.centrelines])
    area = crack.area_px * float(scale.area_mm2(points).mean())
    factor = scale.across_mm(crack.stations.points, crack.stations.normals)
    return replace(
        crack,
        length_mm=round(length, 3),
        area_mm2=round(area, 4),
        mask_width_mm=round(area / length, 4),
        station_mm_per_px=factor,
        **_summary(crack.stations, crack.width_status, factor, "mm"),
    )


def _length(lines: list[Floats]) -> float:
    return float(sum(np.hypot(*(line[1:] - line[:-1]).T).sum() for line in lines))


def _direction(lines: list[Floats]) -> dict[str, Any]:
    """The main axis of the crack's length, and how much of it runs one way.

    Points are complex, with y up. Squaring one doubles its angle, so that opposite directions agree.
    """
    paths = [line[:, 0] - 1j * line[:, 1] for line in lines]
    steps = np.abs(np.concatenate([path[1:] - path[:-1] for path in paths]))
    middles = np.concatenate([(path[1:] + path[:-1]) / 2 for path in paths])
    offsets = middles - steps @ middles / steps.sum()
    axis = steps @ offsets**2 / (steps @ np.abs(offsets) ** 2)
    # Chords of 32 px give the way that a branch runs, and pass over its wiggles.
    chords = np.concatenate([np.diff(np.append(path[:-1:32], path[-1])) for path in paths])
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
