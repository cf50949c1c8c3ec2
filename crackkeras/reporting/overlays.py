"""What lies over a photo in the report: its cracks, its marks in doubt and a scale bar."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from crackkeras.measuring.crack import Crack
from crackkeras.measuring.overlay import MASK_COLOUR, MOST_NUMBERS, WIDEST_COLOUR, draw_overlay, place_numbers
from crackkeras.measuring.pictures import Floats, Windowed
from crackkeras.measuring.scale import Scale
from crackkeras.results.originals import scale_of
from crackkeras.results.reviewed import Reviewed

DOUBT_COLOUR = "#4dd2ff"


def overlay_svg(
    mask: Windowed, cracks: Sequence[Crack], doubtful: Sequence[Crack], scale: Scale | None
) -> str:
    """The cracks' overlay, and on it each mark in doubt as a dashed line whose number has a question mark."""
    svg = draw_overlay(mask, cracks, scale)
    if not doubtful:
        return svg
    unit = max(mask.shape) / 400
    path = "".join(
        "M" + " ".join(f"{x:.0f},{y:.0f}" for x, y in line)
        for mark in doubtful
        for line in mark.simplified(unit / 3)
    )
    parts = [
        f'<g class="doubtful" stroke-linejoin="round"><path d="{path}" fill="none" stroke="{DOUBT_COLOUR}" '
        f'stroke-width="{unit:.1f}" stroke-dasharray="{4 * unit:.1f} {2 * unit:.1f}"/>',
        f'<g text-anchor="middle" font-size="{8 * unit:.1f}" fill="{DOUBT_COLOUR}" stroke="#000" '
        f'stroke-width="{1.6 * unit:.1f}" paint-order="stroke">',
    ]
    for number, (x, y) in place_numbers([*cracks, *doubtful], mask.shape).items():
        if number > len(cracks):
            parts.append(f'<text x="{x:.0f}" y="{y + 3 * unit:.0f}">{number}?</text>')
    return "\n".join([svg.rpartition("</svg>")[0], *parts, "</g></g></svg>\n"])


def reviewed_svg(photo: Reviewed) -> str:
    """An overlay from lines alone: the cracks that now count, the marks in doubt, and what is excluded."""
    width, height = photo.found.width or 1, photo.found.height or 1
    unit, tint = max(width, height) / 400, f"rgb{MASK_COLOUR}"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="-0.5 -0.5 {width} {height}" fill="none" '
        f'stroke-linejoin="round" font-family="sans-serif" font-size="{9 * unit:.1f}" font-weight="bold">',
        *(f'<path class="excluded" d="{_path([region])}Z" fill="#0009"/>' for region in photo.regions()),
    ]
    labels, marks = [], [mark for mark in photo.marks if mark.verdict != "rejected"]
    for at, mark in enumerate(marks):
        style = f'stroke="{tint}" opacity=".55" stroke-width="{max(mark.width_px, 1.2 * unit):.1f}"'
        if not mark.counts:
            style = f'stroke="{DOUBT_COLOUR}" stroke-width="{unit:.1f}" stroke-dasharray="{4 * unit:.1f}"'
        parts.append(f'<path d="{_path(mark.lines)}" {style}/>')
        if at < MOST_NUMBERS:
            (place, across), reach = mark.widest, mark.width_px / 2 + np.array([[0], [6 * unit]])
            jaws = _path([place + side * reach * across for side in (-1, 1)] * mark.counts)
            parts.append(f'<path d="{jaws}" stroke="{WIDEST_COLOUR}" stroke-width="{unit:.1f}"/>')
            beside = place + (mark.width_px / 2 + 13 * unit) * across
            x, y = beside.clip(8 * unit, np.array([width, height]) - 8 * unit)
            colour, text = ("#fff", mark.number) if mark.counts else (DOUBT_COLOUR, f"{mark.number}?")
            labels.append(f'<text x="{x:.0f}" y="{y + 3 * unit:.0f}" fill="{colour}">{text}</text>')
    lettering = f'<g text-anchor="middle" stroke="#000" stroke-width="{1.8 * unit:.1f}" paint-order="stroke">'
    return "\n".join([*parts, lettering, *labels, "</g></svg>\n"])


def scale_bar(photo: Reviewed, width_px: int, at: Floats | None) -> dict[str, Any]:
    """A round length, and its share of so many pixels across the photo at a point. Without one, in pixels."""
    scale = None if at is None else scale_of(photo.out, photo.run, photo.record)
    step = 1.0 if scale is None or at is None else math.dist(*scale.to_mm(at + np.eye(2) * (1, 0)))
    most = step * width_px / 4
    length = max(
        one for digit in (1, 2, 5) if (one := digit * 10 ** math.floor(math.log10(most))) <= most * 1.001
    )
    words = (
        f"{length:g} px" if scale is None else f"{length / 1000:g} m" if length >= 1000 else f"{length:g} mm"
    )
    return {"share": round(100 * length / (step * width_px), 2), "words": words}


def _path(lines: Sequence[Floats]) -> str:
    return "".join("M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in line.tolist()) for line in lines)
