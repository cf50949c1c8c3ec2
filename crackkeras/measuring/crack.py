"""What is known of one crack."""

from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Literal

import cv2
import numpy as np

from crackkeras.measuring.pictures import Floats
from crackkeras.measuring.stations import ReadFrom, Stations

if TYPE_CHECKING:
    from crackkeras.measuring.summary import WidthStatus

_SHAPE = ("centrelines", "stations", "station_mm_per_px")
_WIDTHS = ("width", "width_under", "width_low", "width_high")
_STATION_COLUMNS = ("x", "y", "length_px", *(f"{name}_{unit}" for unit in ("px", "mm") for name in _WIDTHS))


@dataclass(frozen=True, kw_only=True, eq=False)
class Crack:
    """One crack with all its branches. What is unknown is None; millimetres are known only with a scale.

    Attributes:
        number: From 1, longest first.
        length_px: Along the centrelines of all branches, gaps included.
        gap_px: How much of that is across gaps in the mask.
        mean_width_px: The mean along its length.
        mean_width_low_px, mean_width_high_px: The range that the mean lies in. Every crack has one.
        max_width_px: The greatest width that holds over a length, as a pore's or a chip's does not. A
            hairline that opens up has this, but no mean.
        max_width_low_px, max_width_high_px: The range that the greatest width lies in. Every crack has one.
        widest_x, widest_y: Where the greatest width was read.
        width_under_px: Where the photo is too coarse for a mean width, a bound on the whole crack.
        width_source: Whether the widths were read from the photo or from the mask.
        width_status: "measured"; "below resolution", with a bound; or "no fit", where the photo shows the
            edges of under half of it.
        photo_share: The share of its length whose width was read from the photo.
        mask_width_px: The mask's area over its length, which is often much more than the opening.
        area_px: The mask's pixels.
        orientation_deg: The main axis, 0 to 180, anticlockwise from the picture's horizontal.
        alignment: From 0, where it runs every way alike, to 1 for a straight line.
        loops: How many pieces of surface it encloses.
        cells, pattern_area_px: For alligator cracking, the number of its cells, and their area.
        runs_off: Whether it touches the picture's border, so that it may be longer than measured.
        severity: Its class under the chosen standard, or the classes that its range spans, as in
            "moderate or wide". Without millimetres it is "undetermined".
        length_mm_by_severity: Its length in each class, or span of classes, stretch by stretch.
        kind: "longitudinal", "transverse" or "pattern", given the road's direction.
        confidence: The network's mean probability along its centrelines. A mask of your own gives none.
        doubt: Why it is kept out of the totals: it is "faint", or "straight" like a joint.
        centrelines: One `(n, 2)` array of x, y for each branch. Pixel centres are at whole numbers.
        stations: The width along its length.
        station_mm_per_px: What turns each station's width into millimetres.
    """

    number: int = 0
    length_px: float
    gap_px: float
    mean_width_px: float | None
    mean_width_low_px: float
    mean_width_high_px: float
    max_width_px: float | None
    max_width_low_px: float
    max_width_high_px: float
    widest_x: float
    widest_y: float
    width_under_px: float | None
    width_source: Literal["photo", "mask"]
    width_status: WidthStatus
    photo_share: float
    mask_width_px: float
    area_px: int
    length_mm: float | None = None
    gap_mm: float | None = None
    mean_width_mm: float | None = None
    mean_width_low_mm: float | None = None
    mean_width_high_mm: float | None = None
    max_width_mm: float | None = None
    max_width_low_mm: float | None = None
    max_width_high_mm: float | None = None
    width_under_mm: float | None = None
    mask_width_mm: float | None = None
    area_mm2: float | None = None
    orientation_deg: float | None
    alignment: float
    branches: int
    loops: int
    cells: int | None
    pattern_area_px: int | None
    pattern_area_mm2: float | None = None
    runs_off: bool
    severity: str | None = None
    length_mm_by_severity: dict[str, float] | None = None
    kind: str | None = None
    confidence: float | None = None
    doubt: str | None = None
    centrelines: list[Floats] = field(repr=False)
    stations: Stations = field(repr=False)
    station_mm_per_px: Floats | None = field(default=None, repr=False)

    def to_json(self) -> dict[str, Any]:
        """The measures, without the centrelines."""
        return {name: getattr(self, name) for name in MEASURES}

    def shape_to_json(self) -> dict[str, Any]:
        """The `centrelines`, true to a quarter of a pixel, and the width at `stations` along them."""
        stations = self.stations
        factor = np.nan if self.station_mm_per_px is None else self.station_mm_per_px
        widths = np.array([stations.width_px, stations.width_under_px, *stations.read_px.T[::2]], float)
        places = stations.points.T.astype(float).round(1)
        numbers = np.concatenate(
            [places, [stations.stretch_px.round(2)], widths.round(2), (widths * factor).round(4)]
        )
        columns = numbers.astype(object)
        columns[np.isnan(numbers)] = None
        return {
            "number": self.number,
            "centrelines": [line.astype(float).round(1).tolist() for line in self.simplified(0.25)],
            "stations": {
                "branch": stations.branch.tolist(),
                "from_photo": (stations.source == ReadFrom.PHOTO).tolist(),
                "in_gap": (stations.source == ReadFrom.GAP).tolist(),
                **dict(zip(_STATION_COLUMNS, columns.tolist(), strict=True)),
            },
        }

    def simplified(self, tolerance_px: float) -> list[Floats]:
        """The centrelines with no more points than it takes to stay within the tolerance."""
        fewer = (cv2.approxPolyDP(line, tolerance_px, closed=False)[:, 0] for line in self.centrelines)
        # OpenCV leaves out the last point of a line that ends where it began.
        return [
            np.asarray(few if (few[-1] == line[-1]).all() else np.concatenate([few, few[:1]]), np.float32)
            for few, line in zip(fewer, self.centrelines, strict=True)
        ]


MEASURES = tuple(entry.name for entry in fields(Crack) if entry.name not in _SHAPE)
