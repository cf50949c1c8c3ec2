"""What the yardstick keeps of each photo, and the figures that follow from it."""

import math
import statistics
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crackkeras.data.dataset import Example
from crackkeras.data.labels.pairing import grouped
from crackkeras.evaluation.conditions import MOVED_PX, brought_back
from crackkeras.evaluation.lines import LABELLED
from crackkeras.media.photos import photo_size
from crackkeras.scoring.counts import Counts, known
from crackkeras.scoring.intervals import METHOD, intervals
from crackkeras.scoring.lengths import GROSS_PX, Gross
from crackkeras.scoring.scores import ALARM_PX, FORMAT, false_alarms
from crackkeras.scoring.tolerance import TOLERANCE_PX, Matches

_PROTOCOL = {
    "left_out": f"pixels matched within {TOLERANCE_PX} px, by area and along centrelines; pooled",
    "gross": f"centreline where the label is over {GROSS_PX} px wide, with a mark within {TOLERANCE_PX} px",
    "crack_free": f"photos with more than {ALARM_PX} crack pixels, at the label's size",
    "steadiness": f"bridge photos at half their size, and moved by {MOVED_PX[0]} and {MOVED_PX[1]} px",
    "interval": METHOD,
}


@dataclass(frozen=True)
class Reading:
    """All that is kept of one photo under one condition. `packed` is its mask at the size it was seen."""

    example: Example
    counts: Counts
    near: Matches
    along: Matches
    gross: Gross
    shape: tuple[int, ...]
    packed: bytes

    def mask(self, condition: str | None = None) -> NDArray[np.bool_]:
        """As it was found, or brought back from the `condition` that it was found under."""
        bits = np.unpackbits(
            np.frombuffer(zlib.decompress(self.packed), np.uint8), count=math.prod(self.shape)
        )
        mask = bits.reshape(self.shape).view(bool)
        return (
            mask if condition is None else brought_back(mask, condition, photo_size(self.example.photo), 0.5)
        )


class Steadiness(NamedTuple):
    """A photo's total length at full and at half size, and its moved mask counted against its own."""

    native: Reading
    moved: Reading
    length_px: float
    half_length_px: float
    agreement: Counts

    @property
    def change(self) -> float:
        """A share of the length at full size; 1 if only the half has any."""
        return abs(self.half_length_px - self.length_px) / (self.length_px or self.half_length_px or math.nan)


@dataclass(frozen=True)
class Readings:
    """Each photo's reading by condition and line, and the `steadiness` of each if that was asked for."""

    threshold: float
    by_condition: dict[str, dict[str, list[Reading]]]
    steadiness: list[Steadiness]
    about: dict[str, Any] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        summaries = dict.fromkeys(LABELLED, _found) | {"gross": _gross}
        conditions = {
            condition: {line: _by_source(own, summaries.get(line, _flagged)) for line, own in lines.items()}
            for condition, lines in self.by_condition.items()
        }
        changes = [one.change for one in self.steadiness if not math.isnan(one.change)]
        steadiness = {
            "length_change": statistics.median(changes) if changes else None,
            "moved_iou": known(sum((one.agreement for one in self.steadiness), Counts()).iou),
            "images": len(self.steadiness),
        }
        return {
            **self.about,
            "conditions": conditions,
            "steadiness": steadiness if self.steadiness else None,
            "threshold": self.threshold,
            "protocol": _PROTOCOL,
            "format": FORMAT,
        }


def _by_source(
    readings: list[Reading], summarise: Callable[[list[Reading]], dict[str, Any]]
) -> dict[str, Any]:
    sources = grouped(readings, lambda reading: reading.example.source)
    each, pooled = {name: summarise(sources[name]) for name in sorted(sources)}, summarise(readings)
    mean = {
        key: statistics.fmean(part[key] for part in each.values() if part[key] is not None)
        for key, score in pooled.items()
        if isinstance(score, float)
    }
    return {"pooled": pooled, "sources": each, "mean": mean}


def _found(readings: list[Reading]) -> dict[str, Any]:
    groups = [reading.example.group for reading in readings]
    scores: dict[str, Any] = {}
    for prefix, matches in (("", [r.near for r in readings]), ("length_", [r.along for r in readings])):
        pooled = sum(matches, Matches())
        scores |= {prefix + name: known(getattr(pooled, name)) for name in ("f1", "precision", "recall")}
        scores[f"{prefix}interval"] = intervals(matches, groups, ["f1"])["f1"] if readings else None
    return scores | {"images": len(readings)}


def _gross(readings: list[Reading]) -> dict[str, Any]:
    pooled = sum((reading.gross for reading in readings), Gross())
    shares = {"found": known(pooled.found), "found_or_doubtful": known(pooled.listed)}
    return shares | {"length_px": pooled.length, "images": len(readings)}


def _flagged(readings: list[Reading]) -> dict[str, Any]:
    alarms = false_alarms(reading.counts for reading in readings)
    return {name: alarms[name] for name in ("share", "flagged", "images")}
