"""The worst cases of a set, with what was missed and what was invented."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import NDArray

from crackkeras.data.dataset import Example
from crackkeras.evaluation.truth import LabelOnly
from crackkeras.media.photos import read_photo
from crackkeras.media.pixels import shrunk_to
from crackkeras.scoring.counts import CRACK, SOUND, Counts

# Okabe and Ito's orange and sky blue stay apart in every kind of colour blindness.
COLOURS = {"found": (255, 255, 255), "false alarm": (86, 180, 233), "missed": (230, 159, 0)}
_ACROSS, _SIDE_PX = 4, 480
_BADNESS: dict[str, Callable[[Counts], float]] = {
    "Lowest F1": lambda counts: 1 - counts.f1 if counts.labelled else 0,
    "Most missed": lambda counts: counts.fn,
    "Most false alarms": lambda counts: counts.fp,
}


class Shown(NamedTuple):
    """An example, the counts to rank it by, and a function that gives its mask if it is to be drawn."""

    example: Example
    counts: Counts
    crack: Callable[[], NDArray[np.bool_]]


def worst(images: Iterable[Shown]) -> dict[str, list[Shown]]:
    """The few worst images by each measure. Crops of one photo fail alike, so each photo appears once."""
    rows: dict[str, list[Shown]] = {}
    images, shown = list(images), set()
    for title, badness in _BADNESS.items():
        for image in sorted(images, key=lambda image: (-badness(image.counts), -image.counts.fn)):
            group = image.example.group
            if badness(image.counts) > 0 and group not in shown and len(rows.get(title, ())) < _ACROSS:
                rows.setdefault(title, []).append(image)
                shown.add(group)
    return rows


def plot_gallery(rows: Mapping[str, Sequence[Shown]], legend: Sequence[str] = tuple(COLOURS)) -> Figure:
    """Draw titled rows of images, each under its photo where there is one."""
    panels = 1 if any(isinstance(row[0].example, LabelOnly) for row in rows.values()) else 2
    figure = Figure(figsize=(3.6 * _ACROSS, 0.7 + len(rows) * (0.8 + 2.9 * panels)), layout="constrained")
    if not rows:
        figure.suptitle("No image has an error")
        return figure
    for band, (title, images) in zip(
        figure.subfigures(len(rows), squeeze=False).flat, rows.items(), strict=True
    ):
        band.suptitle(title, x=0.005, ha="left", weight="bold", size=14)
        grid = band.subplots(panels, _ACROSS, squeeze=False)
        for axes in grid.flat:
            axes.set_axis_off()
        for column, image in zip(grid.T, images, strict=False):
            _draw(list(column), image.example, image.crack(), image.counts)
    named = zip(legend, COLOURS.values(), strict=True)
    keys = [Patch(fc=np.divide(colour, 255), ec="0.2", label=name) for name, colour in named]
    figure.legend(handles=keys, loc="outside upper right", ncols=len(keys), frameon=False, fontsize=13)
    return figure


def paint_errors(
    crack: NDArray[np.bool_], labels: NDArray[np.uint8], photo: NDArray[np.uint8] | None = None
) -> NDArray[np.uint8]:
    """Found, false and missed pixels in `COLOURS` over the dimmed photo, shrunk without losing thin lines."""
    if photo is None:
        picture = np.zeros((*shrunk_to(labels, _SIDE_PX).shape, 3), np.uint8)
    else:
        picture = np.repeat(
            cv2.cvtColor(shrunk_to(photo, _SIDE_PX), cv2.COLOR_RGB2GRAY)[..., None] // 3, 3, axis=2
        )
    layers = (crack & (labels == CRACK), crack & (labels == SOUND), ~crack & (labels == CRACK))
    shares = np.array([shrunk_to(layer.astype(np.float32), _SIDE_PX) for layer in layers])
    marked = shares.any(axis=0)
    picture[marked] = np.array(list(COLOURS.values()))[shares[:, marked].argmax(axis=0)]
    return picture


def _draw(column: list[Axes], example: Example, crack: NDArray[np.bool_], counts: Counts) -> None:
    photo = None if isinstance(example, LabelOnly) else read_photo(example.photo)
    if photo is not None:
        column[0].imshow(shrunk_to(photo, _SIDE_PX))
        column[0].set_anchor("S")
    column[-1].imshow(paint_errors(crack, example.read_label(), photo))
    column[-1].set_anchor("N")
    name = example.name if len(example.name) <= 42 else example.photo.name
    name = name if len(name) <= 42 else f"{name[:20]}…{name[-21:]}"
    verdict = f"F1 {counts.f1:.2f}, {counts.fn:,} px missed" if counts.labelled else "crack-free"
    column[0].set_title(f"{name}\n{verdict}, {counts.fp:,} px false", size=9, parse_math=False)
