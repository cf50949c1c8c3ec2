"""How a run measures: where its scale comes from, and how it classes cracks."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from crackkeras.errors import InputError
from crackkeras.measuring.severity import Standard, find_kind, find_standard

if TYPE_CHECKING:
    from crackkeras.measuring.crack import Crack
    from crackkeras.measuring.pictures import Windowed
    from crackkeras.measuring.scale import Scale


@dataclass(frozen=True, kw_only=True)
class Measuring:
    """The options that `predict`, `measure` and `Detector` share. Making one checks them.

    Attributes:
        mm_per_px: One scale for every photo.
        scales: A CSV file of scales by photo, for `scale_table.read_scales`.
        marker_mm: The side of the printed marker that is in each photo.
        severity: A standard's name, or limits in millimetres, as in "0.2,0.4".
        severity_width: Which width is classed, if not the standard's own.
        road_direction_deg: Anticlockwise from the picture's horizontal.
    """

    mm_per_px: float | None = None
    scales: Path | None = None
    marker_mm: float | None = None
    severity: str | None = None
    severity_width: Literal["mean", "max"] | None = None
    road_direction_deg: float | None = None

    def __post_init__(self) -> None:
        if sum(way is not None for way in (self.mm_per_px, self.scales, self.marker_mm)) > 1:
            raise InputError(
                "there is more than one scale: give one of --mm-per-px, --scales and --marker-mm"
            )
        for option, value in (("--mm-per-px", self.mm_per_px), ("--marker-mm", self.marker_mm)):
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"{option} is {value}: give a number above zero")
        if not math.isfinite(self.road_direction_deg or 0):
            raise InputError(f"--road-direction is {self.road_direction_deg}: give an angle in degrees")
        if self.standard is None and self.severity_width:
            raise InputError("--severity-width needs classes to apply to: give --severity too")

    @property
    def standard(self) -> Standard | None:
        return None if self.severity is None else find_standard(self.severity, self.severity_width)

    def to_json(self) -> dict[str, Any]:
        """For the settings in `run.json`. A table's scales are each photo's own, so only its use shows."""
        return {
            "mm_per_px": self.mm_per_px,
            "scales": self.scales is not None,
            "marker_mm": self.marker_mm,
            "severity": self.standard and self.standard.to_json(),
            "road_direction_deg": self.road_direction_deg,
        }

    def measure(
        self, mask: Windowed, photo: Windowed | None, scale: Scale | None = None
    ) -> tuple[list[Crack], Scale | None]:
        """Measure and class the cracks, and return the scale used.

        `scale` is the picture's own, from a georeference or the table. `mm_per_px` or a marker overrides it.
        """
        import numpy as np

        from crackkeras.measuring.cracks import measure_cracks
        from crackkeras.measuring.scale import Scale

        if self.mm_per_px is not None:
            scale = Scale.uniform(self.mm_per_px)
        elif self.marker_mm is not None and isinstance(photo, np.ndarray):
            from crackkeras.measuring.marker import find_markers, marker_scale, without_markers

            markers = find_markers(photo)
            scale = marker_scale(photo, markers, self.marker_mm)
            mask = without_markers(np.asarray(mask), markers)
        cracks = measure_cracks(mask, photo, scale=scale)
        if (standard := self.standard) is not None:
            cracks = [
                replace(
                    crack, severity=standard.classify(crack), length_mm_by_severity=standard.lengths(crack)
                )
                for crack in cracks
            ]
        if self.road_direction_deg is not None:
            cracks = [replace(crack, kind=find_kind(crack, self.road_direction_deg)) for crack in cracks]
        return cracks, scale
