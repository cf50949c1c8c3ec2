"""Classes of crack: by width under a standard, and by direction on a road."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal

from crackkeras.errors import InputError

if TYPE_CHECKING:
    from crackkeras.measuring.crack import Crack

UNDETERMINED = "undetermined"
_INCH_MM = 25.4
_OR = " or "
_STORED = ("title", "classes", "limits_mm", "width", "limit_is_finer")


@dataclass(frozen=True)
class Standard:
    """Classes of width, finest first, and the `limits_mm` between them.

    Attributes:
        width: Which of a crack's widths is classed.
        limit_is_finer: Whether a width exactly on a limit belongs to the finer class.
        finest_is_under: Whether the finest class is "less than" its limit, whatever `limit_is_finer` says.
        surface: What it is written for, as in "asphalt". It says nothing of other surfaces.
    """

    title: str
    classes: tuple[str, ...]
    limits_mm: tuple[float, ...]
    width: Literal["mean", "max"] = "max"
    limit_is_finer: bool = True
    finest_is_under: bool = False
    surface: str | None = None

    def to_json(self) -> dict[str, Any]:
        """For the settings in `run.json`. The rest follows from the title."""
        return {name: getattr(self, name) for name in _STORED}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Standard:
        own = cls(stored["title"], tuple(stored["classes"]), tuple(stored["limits_mm"]))
        named = next((standard for standard in STANDARDS.values() if standard.title == own.title), own)
        return replace(named, width=stored["width"])

    def class_of(self, width_mm: float) -> int:
        """The place in `classes` of a width."""
        if self.finest_is_under and width_mm == self.limits_mm[0]:
            return 1
        return (bisect_left if self.limit_is_finer else bisect_right)(self.limits_mm, width_mm)

    def name(self, low_mm: float, high_mm: float) -> str:
        """The class of a range of widths, or all that it spans, as in "moderate or wide"."""
        return _OR.join(self.classes[self.class_of(low_mm) : self.class_of(high_mm) + 1])

    def classify(self, crack: Crack) -> str:
        """A crack's class or classes, by the range of its mean or its greatest width."""
        low, high = (getattr(crack, f"{self.width}_width_{end}_mm") for end in ("low", "high"))
        return UNDETERMINED if low is None else self.name(low, high)

    def lengths(self, crack: Crack) -> dict[str, float] | None:
        """A crack's length in mm in each class or span of them, by the width that each stretch holds."""
        if crack.length_mm is None or crack.station_mm_per_px is None:
            return None
        stations, lengths = crack.stations, defaultdict[str, float](float)
        ranges = (stations.held_px[:, ::2] * crack.station_mm_per_px[:, None]).round(4)
        stretches = stations.stretch_px * (crack.length_mm / stations.stretch_px.sum())
        for (low, high), stretch in zip(ranges.tolist(), stretches.tolist(), strict=True):
            lengths[self.name(low, high)] += stretch
        return {name: round(lengths[name], 3) for name in severity_names(self.classes) if name in lengths}


def severity_names(classes: Sequence[str]) -> list[str]:
    """Every class and span of classes, in the order of `severity_rank`."""
    return [
        _OR.join(classes[least : worst + 1]) for worst in range(len(classes)) for least in range(worst + 1)
    ]


def worst_class(severity: str | None, classes: Sequence[str]) -> float:
    """The place of the worst class that a crack may be in. An undetermined one comes above the finest."""
    worst = (severity or "").rpartition(_OR)[2]
    return classes.index(worst) if worst in classes else 0.5


def severity_rank(severity: str | None, classes: Sequence[str]) -> float:
    """Higher is worse: by the worst class, and then by the least. "Wide" is above "moderate or wide"."""
    return worst_class(severity, classes) - (severity or "").count(_OR) / (2 * len(classes) + 1)


def _aashto(element: str, *limits_in: float) -> Standard:
    limits = tuple(round(limit * _INCH_MM, 4) for limit in limits_in)
    classes = ("insignificant", "moderate", "wide")
    return Standard(
        f"AASHTO bridge elements, {element}", classes, limits, finest_is_under=True, surface=element
    )


def _aci(exposure: str, limit_mm: float) -> Standard:
    return Standard(
        f"ACI 224R, {exposure}", ("within guide", "over guide"), (limit_mm,), surface="reinforced concrete"
    )


STANDARDS = {
    "ltpp": Standard("LTPP, asphalt", ("low", "moderate", "high"), (6, 19), "mean", surface="asphalt"),
    "astm-d6433": Standard(
        "ASTM D6433, asphalt", ("low", "medium", "high"), (10, 75), "mean", False, surface="asphalt"
    ),
    "aashto-reinforced": _aashto("reinforced concrete", 0.012, 0.05),
    "aashto-prestressed": _aashto("prestressed concrete", 0.004, 0.009),
    "aci-224r-dry": _aci("dry air", 0.41),
    "aci-224r-humid": _aci("moist air or soil", 0.30),
    "aci-224r-deicing": _aci("de-icing chemicals", 0.18),
    "aci-224r-seawater": _aci("seawater", 0.15),
    "aci-224r-water-retaining": _aci("water-retaining structures", 0.10),
}


def find_standard(name_or_limits: str, width: Literal["mean", "max"] | None = None) -> Standard:
    """Look up a standard by name, or make one from rising limits in millimetres, as in "0.2,0.4"."""
    standard = STANDARDS.get(name_or_limits.strip().lower()) or _own_standard(name_or_limits)
    return replace(standard, width=width or standard.width)


def find_kind(crack: Crack, road_direction_deg: float) -> str:
    """Whether a crack is a pattern of cells, or else runs more along the road or across it."""
    if crack.pattern_area_px is not None:
        return "pattern"
    # A cross has no main axis. Half of it runs along the road, and it is counted there.
    angle = road_direction_deg if crack.orientation_deg is None else crack.orientation_deg
    return "longitudinal" if abs((angle - road_direction_deg + 90) % 180 - 90) <= 45 else "transverse"


def _own_standard(text: str) -> Standard:
    try:
        limits = tuple(float(part) for part in text.split(","))
    except ValueError:
        limits = ()
    if not limits or not all(low < high for low, high in pairwise((0, *limits, math.inf))):
        raise InputError(
            f"the severity {text!r} is not known: give rising limits in mm with decimal points, "
            f"such as 0.2,0.4, or one of {', '.join(STANDARDS)}"
        )
    between = (f"{low:g} to {high:g} mm" for low, high in pairwise(limits))
    return Standard("Own limits", (f"up to {limits[0]:g} mm", *between, f"over {limits[-1]:g} mm"), limits)
