"""Every score of a set of predictions, each with the protocol that it was taken under."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crackkeras.errors import InputError
from crackkeras.scoring.counts import POOLED, Counts, count, known, share
from crackkeras.scoring.intervals import METHOD, intervals
from crackkeras.scoring.sweep import Sweep, sweep
from crackkeras.scoring.tolerance import MAX_TOLERANCE_PX, TOLERANCE_PX, Matches, match

FORMAT = 1
# A crack-free image with more crack pixels than this is a false alarm.
ALARM_PX = 50


@dataclass(frozen=True)
class Protocol:
    """How predictions are scored. `quick` keeps to the scores that plain counts at the threshold give."""

    threshold: float = 0.5
    tolerance_px: int = TOLERANCE_PX
    quick: bool = False

    def __post_init__(self) -> None:
        if not (isinstance(self.threshold, Real) and 0 < float(self.threshold) <= 1):
            raise InputError(f"the threshold is {self.threshold!r}; give a probability above 0, up to 1")
        if self.tolerance_px not in range(MAX_TOLERANCE_PX + 1):
            raise InputError(
                f"the tolerance is {self.tolerance_px!r} px; give a whole number from 0 to {MAX_TOLERANCE_PX}"
            )

    def crack(self, probability: NDArray[Any]) -> NDArray[np.bool_]:
        return probability if probability.dtype == bool else probability >= self.threshold


@dataclass(frozen=True, slots=True)
class ImageScore:
    """All that is kept of one image.

    Attributes:
        group: Its source photo.
        is_mask: Whether the prediction came as a mask, so that no threshold was applied.
        best: The counts at its own best threshold.
    """

    name: str
    group: str
    counts: Counts
    is_mask: bool = False
    near: Matches = field(default_factory=Matches)
    centrelines: Matches = field(default_factory=Matches)
    best: Counts = field(default_factory=Counts)


def score_image(
    name: str, group: str, probability: NDArray[Any], labels: NDArray[np.uint8], protocol: Protocol
) -> tuple[ImageScore, Sweep]:
    """Score an `(H, W)` map of probabilities, or a bool mask, against labels: 0 sound, 1 crack, 255 void."""
    crack, is_mask = protocol.crack(probability), probability.dtype == bool
    try:
        counts = count(crack, labels)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    if protocol.quick:
        return ImageScore(name, group, counts, is_mask), Sweep()
    near = match(crack, labels, tolerance_px=protocol.tolerance_px)
    centrelines = match(crack, labels, tolerance_px=protocol.tolerance_px, centrelines=True)
    swept = sweep(probability, labels)
    return ImageScore(name, group, counts, is_mask, near, centrelines, swept.best), swept


@dataclass(frozen=True, repr=False)
class Scores:
    """The scores of a set. `precision`, `recall`, `f1`, `iou` and `miou` are from pooled counts.

    They can be read as attributes, and every key of `to_json()` as an item: `scores["ods"]`.
    `about` says what was scored, and is part of the JSON.
    """

    protocol: Protocol
    images: tuple[ImageScore, ...]
    sweep: Sweep
    about: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def collect(cls, scored: Iterable[tuple[ImageScore, Sweep]], protocol: Protocol) -> Scores:
        """Gather what `score_image` returns, one image at a time."""
        images, pooled = [], Sweep()
        for image, swept in scored:
            images.append(image)
            pooled += swept
        if not images:
            raise InputError("there is nothing to score; give at least one prediction and its label")
        return cls(protocol, tuple(sorted(images, key=lambda image: image.name)), pooled)

    @cached_property
    def counts(self) -> Counts:
        return sum(self.tallies("counts"), Counts())

    precision = property(lambda self: self.counts.precision)
    recall = property(lambda self: self.counts.recall)
    f1 = property(lambda self: self.counts.f1)
    iou = property(lambda self: self.counts.iou)
    miou = property(lambda self: self.counts.miou)

    def tallies(self, part: str) -> list[Any]:
        """One field of every `ImageScore`."""
        return [getattr(image, part) for image in self.images]

    def __getitem__(self, key: str) -> Any:
        return self._json[key]

    def __repr__(self) -> str:
        pooled = ", ".join(f"{name}={getattr(self, name):.4f}" for name in POOLED)
        return f"Scores({pooled}, images={len(self.images)}, threshold={self.protocol.threshold:g})"

    def to_json(self) -> dict[str, Any]:
        """Scores as fractions. What is undefined, or was not asked for, is None."""
        return dict(self._json)

    @cached_property
    def _json(self) -> dict[str, Any]:
        return {
            **self.counts.to_json(),
            "protocol": f"pixel counts pooled over the set; {self._at}; no tolerance; void pixels left out",
            "threshold": self.protocol.threshold,
            "images": len(self.images),
            "source_photos": len({image.group for image in self.images}),
            "counts": dict(vars(self.counts)),
            "intervals": {**self._intervals("counts", POOLED), "protocol": METHOD},
            "per_image": self._per_image(),
            **self._forgiving(),
            **self._over_thresholds(),
            "false_alarms": false_alarms(self.tallies("counts")),
            **self.about,
            "format": FORMAT,
        }

    @property
    def _at(self) -> str:
        if not all(image.is_mask for image in self.images):
            return f"crack from probability {self.protocol.threshold:g}"
        return "masks as given"

    def _intervals(self, part: str, names: tuple[str, ...]) -> dict[str, Any]:
        return intervals(self.tallies(part), [image.group for image in self.images], names)

    def _per_image(self) -> dict[str, Any]:
        cracked = [image.counts for image in self.images if image.counts.labelled]
        return {
            **{name: _mean([getattr(counts, name) for counts in cracked]) for name in POOLED},
            "images": len(cracked),
            "protocol": f"mean over the images with a labelled crack; {self._at}; no tolerance",
        }

    def _forgiving(self) -> dict[str, Any]:
        if self.protocol.quick:
            return dict.fromkeys(("tolerant", "centreline"))

        def section(part: str, names: tuple[str, ...], what: str) -> dict[str, Any]:
            pooled = sum(self.tallies(part), Matches())
            return {
                **{name: known(getattr(pooled, name)) for name in names},
                "tolerance_px": self.protocol.tolerance_px,
                "intervals": self._intervals(part, names),
                "protocol": f"{what} matched within {self.protocol.tolerance_px} px; pooled; {self._at}",
            }

        return {
            "tolerant": section("near", ("precision", "recall", "f1"), "pixels"),
            "centreline": section("centrelines", ("iou",), "Guo-Hall centrelines"),
        }

    def _over_thresholds(self) -> dict[str, Any]:
        if not (self.sweep.graded and self.counts.labelled):
            return dict.fromkeys(("ods", "ois", "average_precision"))
        tuned = "chosen on these labels from 0.01 to 0.99; no tolerance"
        return {
            "ods": {
                "f1": self.sweep.best.f1,
                "threshold": self.sweep.best_threshold,
                "protocol": f"pooled F1 at the set's best threshold, {tuned}",
            },
            "ois": {
                "f1": sum(self.tallies("best"), Counts()).f1,
                "mean_f1": _mean([image.best.f1 for image in self.images if image.best.labelled]),
                "protocol": f"pooled F1 with each image at its own best threshold, {tuned}",
            },
            "average_precision": {
                "value": self.sweep.average_precision,
                "protocol": "pooled; thresholds in steps of 0.001; no interpolation; no tolerance",
            },
        }


def false_alarms(images: Iterable[Counts]) -> dict[str, Any]:
    """How many of the images with no labelled crack were marked all the same."""
    sound = [counts for counts in images if not counts.labelled and counts.fp + counts.tn]
    flagged = sum(counts.fp > ALARM_PX for counts in sound)
    return {
        "share": known(share(flagged, len(sound))),
        "flagged": flagged,
        "images": len(sound),
        "protocol": f"crack-free images with more than {ALARM_PX} crack pixels",
    }


def _mean(scores: list[float]) -> float | None:
    return known(share(math.fsum(scores), len(scores)))
