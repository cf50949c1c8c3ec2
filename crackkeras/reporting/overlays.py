"""A photo's overlay, with the marks in doubt drawn apart from its cracks."""

from collections.abc import Sequence

from crackkeras.measuring.crack import Crack
from crackkeras.measuring.overlay import draw_overlay, place_numbers
from crackkeras.measuring.pictures import Windowed
from crackkeras.measuring.scale import Scale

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
