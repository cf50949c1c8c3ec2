"""What can honestly be said of a whole crack's width, from its stations."""

from typing import Any, Literal

import numpy as np

from crackkeras.measuring.opening import HELD_STATIONS
from crackkeras.measuring.pictures import Floats
from crackkeras.measuring.stations import ReadFrom, Stations

WidthStatus = Literal["measured", "below resolution", "no fit"]

_LEAST_SHARE = 0.5
_OPENS_PX = 5


def summarise(stations: Stations, *, has_photo: bool) -> dict[str, Any]:
    """The fields of a `Crack` that tell its width in pixels, and where that came from."""
    stretch, is_read = stations.stretch_px, stations.source == ReadFrom.PHOTO
    read, resolved = stretch @ is_read, stretch @ stations.resolved
    status: WidthStatus = "measured"
    if has_photo and (not read or read < _LEAST_SHARE * (stretch @ (stations.source != ReadFrom.GAP))):
        status = "no fit"
    elif resolved < _LEAST_SHARE * read:
        status = "below resolution"
    opens = stations.resolved & (stations.held_px[:, 0 if status == "no fit" else 1] >= _OPENS_PX)
    has_max = bool(resolved) if status == "measured" else int(opens.sum()) >= HELD_STATIONS
    x, y = stations.points[stations.widest(has_width=has_max)].tolist()
    return {
        **summarise_widths(stations, status, has_max, None),
        "width_source": "photo" if has_photo and (status != "no fit" or has_max) else "mask",
        "width_status": status,
        "photo_share": round(float(read / stretch.sum()), 2),
        "widest_x": round(x, 1),
        "widest_y": round(y, 1),
    }


def summarise_widths(
    stations: Stations, status: WidthStatus, has_max: bool, mm_per_px: Floats | None
) -> dict[str, Any]:
    """The mean and the greatest width and their ranges: in pixels, or in mm given each station's factor."""
    unit, digits, factor = ("px", 2, 1.0) if mm_per_px is None else ("mm", 4, mm_per_px[:, None])
    held, seen = stations.held_px * factor, stations.source != ReadFrom.GAP
    read, from_photo = stations.read_px * factor, stations.source == ReadFrom.PHOTO
    if from_photo.any():
        read = np.minimum(read, 1.5 * held[:, [1]] + 2 * factor)  # A pore is no part of the mean either.
    weight = stations.stretch_px * (seen if seen.any() else 1)
    mean_low, _, mean_high = (weight @ read / weight.sum()).tolist()
    max_low, _, max_high = held.max(axis=0).tolist()
    mean = widest = under = None
    if status == "measured":
        weight = weight * from_photo if from_photo.any() else weight
        mean = float(weight @ read[:, 1] / weight.sum())
        mean_low, mean_high = min(mean_low, mean), max(mean_high, mean)
    if has_max:
        widest = max(float(held[stations.is_read, 1].max()), mean or 0)
        max_low = min(max_low, widest)
    max_low, max_high = max(max_low, mean_low), max(max_high, mean_high, widest or 0)
    if status == "below resolution":  # A bound leaves room to spare, even over a width that was read.
        spare = stations.resolved[:, None] * (0.1 * held + 0.5 * factor)
        under = max(float((held + spare).max()), max_high)
    widths = {
        "mean_width": mean,
        "mean_width_low": mean_low,
        "mean_width_high": mean_high,
        "max_width": widest,
        "max_width_low": max_low,
        "max_width_high": max_high,
        "width_under": under,
    }
    return {f"{name}_{unit}": value and round(value, digits) for name, value in widths.items()}
