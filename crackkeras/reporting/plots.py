"""matplotlib figures."""

from collections.abc import Sequence

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from crackkeras.measuring.crack import Crack
from crackkeras.measuring.overlay import (
    MASK_COLOUR,
    WIDEST_COLOUR,
    place_numbers,
    shrink_mask,
    shrink_photo,
    widest_marks,
)
from crackkeras.measuring.pictures import Floats, Windowed
from crackkeras.reporting.overlays import DOUBT_COLOUR


def plot_cracks(
    photo: Windowed,
    mask: Windowed,
    cracks: Sequence[Crack],
    doubtful: Sequence[Crack],
    unusable: str | None,
    ax: Axes | None = None,
) -> Axes:
    """Show a photo with its mask, its numbered centrelines and the edges that widths were read between.

    The axes are in the photo's own pixels.
    """
    height, width = mask.shape
    if ax is None:
        ax = plt.subplots(figsize=(8, np.clip(8 * height / width, 2, 10)), layout="constrained")[1]
    extent = (-0.5, width - 0.5, height - 0.5, -0.5)
    ax.imshow(shrink_photo(photo), cmap="gray", vmin=0, vmax=255, extent=extent)
    ax.imshow(shrink_mask(mask)[..., None] * np.array([*MASK_COLOUR, 90], np.uint8), extent=extent)
    if cracks:
        ax.plot(*_joined(cracks).T, color="white", linewidth=0.6, label="centreline")
        edges = np.concatenate([crack.stations.edges().reshape(-1, 2) for crack in cracks])
        ax.plot(*edges.T, ".", color="cyan", markersize=2, label="measured edge")
        ax.plot(*widest_marks(cracks, mask.shape).T, color=WIDEST_COLOUR, linewidth=1.5)
    if doubtful:
        ax.plot(*_joined(doubtful).T, "--", color=DOUBT_COLOUR, linewidth=1.2, label="doubtful")
    style = {
        "weight": "bold",
        "path_effects": [withStroke(linewidth=3, foreground="black")],
    }
    for number, (x, y) in place_numbers([*cracks, *doubtful], mask.shape).items():
        text, colour = (f"{number}?", DOUBT_COLOUR) if number > len(cracks) else (str(number), "white")
        ax.text(x, y, text, style, color=colour, ha="center", va="center")
    title = [f"{len(cracks)} crack{'s' * (len(cracks) != 1)}"] * bool(cracks or not unusable)
    title += [f"{len(doubtful)} doubtful"] * bool(doubtful) + [f"too poor to judge: {unusable}"] * bool(
        unusable
    )
    ax.set(xlim=extent[:2], ylim=extent[2:], title=", ".join(title))
    ax.set_axis_off()
    return ax


def _joined(cracks: Sequence[Crack]) -> Floats:
    """All their centrelines as one line with breaks, which is far quicker to draw."""
    gap = np.full((1, 2), np.nan)
    return np.concatenate([part for crack in cracks for line in crack.centrelines for part in (line, gap)])
