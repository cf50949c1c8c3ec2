"""What the report says of a whole survey, gathered one record at a time."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from crackkeras.measuring.severity import worst_class
from crackkeras.reporting.tables import Row, lengths_by_severity

WORST_CRACKS = 20
_RANKED_WIDTHS = {
    unit: [
        f"{name}_{unit}"
        for name in ("gauge_width", "max_width_high", "max_width", "width_under", "mask_width")
    ]
    for unit in ("px", "mm")
}


@dataclass
class Total:
    """Some cracks. Those without a scale add to `unscaled_px`, and not to `length_mm`."""

    cracks: int = 0
    length_mm: float = 0
    unscaled_px: float = 0

    def add(self, crack: dict[str, Any], *, with_mm: bool = True) -> None:
        self.cracks += 1
        self.length_mm += (crack["length_mm"] or 0) * with_mm
        self.unscaled_px += crack["length_px"] if crack["length_mm"] is None else 0


@dataclass
class Folder(Total):
    """The cracks under one folder, and its `worst`. Its `unjudged` pictures failed or are too poor."""

    photos: int = 0
    unjudged: int = 0
    worst: list[dict[str, Any]] = field(default_factory=list)


@dataclass
class Totals:
    """A survey so far. A video shows one crack in many frames, so frames add to no total of cracks.

    Nor does a copy of another photo.

    Attributes:
        rows: One for each photo, raster or frame that was measured.
        widths: How many cracks have each `width_status`, or a width from the "mask".
        worst: The worst cracks, each with its photo's row.
        pattern_mm2, pattern_px: The area of alligator cracking with a scale, and that without.
        doubtful: How many marks have each doubt. No other total has them.
    """

    classes: Sequence[str]
    rows: list[Row] = field(default_factory=list)
    failed: list[Row] = field(default_factory=list)
    whole: Total = field(default_factory=Total)
    by_severity: dict[str | None, Total] = field(default_factory=lambda: defaultdict(Total))
    by_kind: dict[str | None, Total] = field(default_factory=lambda: defaultdict(Total))
    by_folder: dict[str, Folder] = field(default_factory=lambda: defaultdict(Folder))
    widths: Counter[str] = field(default_factory=Counter)
    worst: list[dict[str, Any]] = field(default_factory=list)
    pattern_mm2: float = 0
    pattern_px: int = 0
    doubtful: Counter[str] = field(default_factory=Counter)
    worst_doubtful: list[dict[str, Any]] = field(default_factory=list)

    def add(self, row: Row, cracks: Sequence[dict[str, Any]], doubtful: Sequence[dict[str, Any]]) -> None:
        (self.failed if row["error"] else self.rows).append(row)
        if row["copy_of"]:
            return
        worst = self.worst_of(cracks, WORST_CRACKS)
        folders = self._folders_of(row) if row["frame"] is None else []
        for folder in folders:
            folder.photos += 1
            folder.unjudged += bool(row["error"] or row["unusable"])
            folder.worst = self.worst_of(folder.worst + worst[:1], 1)
        marks = [*self.worst_doubtful, *(mark | {"photo": row} for mark in doubtful)]
        self.worst_doubtful = self.worst_of(marks, WORST_CRACKS)
        self.doubtful.update(mark["doubt"] for mark in doubtful)
        self.worst = self.worst_of([*self.worst, *(crack | {"photo": row} for crack in worst)], WORST_CRACKS)
        for crack in cracks if row["frame"] is None else ():
            has_no_photo = (crack["width_source"], crack["width_status"]) == ("mask", "measured")
            self.widths["mask" if has_no_photo else crack["width_status"]] += 1
            for total in (self.whole, self.by_kind[crack["kind"]], *folders):
                total.add(crack)
            self.by_severity[crack["severity"]].add(crack, with_mm=False)
            self.pattern_mm2 += crack["pattern_area_mm2"] or 0
            self.pattern_px += (crack["pattern_area_px"] or 0) * (crack["pattern_area_mm2"] is None)
            for name, length_mm in lengths_by_severity(crack).items():
                self.by_severity[name].length_mm += length_mm

    def worst_of(self, cracks: Sequence[dict[str, Any]], count: int) -> list[dict[str, Any]]:
        return heapq.nlargest(count, cracks, key=lambda crack: badness(crack, self.classes))

    def _folders_of(self, row: Row) -> list[Folder]:
        """A picture's folder, and each above it. Those in none have "" to themselves."""
        parts = row["image"].split("/")[:-1]
        return [self.by_folder["/".join(parts[: at + 1])] for at in range(len(parts) or 1)]


def badness(crack: dict[str, Any], classes: Sequence[str]) -> tuple[float, ...]:
    """By the worst class that a crack may be in, then by its greatest width, and then by its length."""
    unit = "px" if crack["length_mm"] is None else "mm"
    width = next(filter(None, map(crack.get, _RANKED_WIDTHS[unit])), 0)
    if not crack.get(f"gauge_width_{unit}") and (low := crack.get(f"max_width_low_{unit}")) is not None:
        width = (low + width) / 2  # By its top alone, a scrap that cannot be read would pass a measured gap.
    return worst_class(crack["severity"], classes), unit == "mm", width, crack[f"length_{unit}"]
