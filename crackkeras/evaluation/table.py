"""A paper's table: several runs' scores, with seeds and folds in one row, and each row against the first."""

import csv
import json
import re
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from crackkeras.bars import with_bar
from crackkeras.data.dataset import Example
from crackkeras.data.labels.pairing import grouped
from crackkeras.data.labels.shapes import reading
from crackkeras.detection.detector import Detector
from crackkeras.errors import InputError
from crackkeras.evaluation.network_size import network_size
from crackkeras.evaluation.predictions import detector_predictor
from crackkeras.scoring.counts import POOLED, Counts
from crackkeras.scoring.intervals import paired
from crackkeras.scoring.scores import FORMAT, ImageScore, Protocol, Scores
from crackkeras.scoring.sweep import Sweep

SCORES = (*POOLED, "ods", "ois", "tolerant_f1")
_NUMBERED = r"[-_ /]*(seed|fold)[-_]?\d*"


@dataclass(frozen=True)
class RunScores:
    """One run on one set or source. Runs of one `kind` differ only in their seed or fold."""

    name: str
    kind: str
    part: str
    report: Mapping[str, Any]
    images: Sequence[ImageScore]
    size: tuple[int, float] | None = None

    def score(self, key: str) -> float | None:
        inner = {"ods": "ods", "ois": "ois", "tolerant_f1": "tolerant"}.get(key)
        score: float | None = self.report[key] if inner is None else (self.report[inner] or {}).get("f1")
        return score


@dataclass(frozen=True)
class TableRow:
    """`scores` holds each one's mean over the runs and, for several, their standard deviation.

    `against_first` is what `intervals.paired` gives for F1, if the part's first row has the same labels.
    """

    name: str
    part: str
    runs: int
    images: int
    size: tuple[int, float] | None
    scores: dict[str, tuple[float | None, float | None]]
    against_first: dict[str, Any] = field(default_factory=dict)


def score_run(
    name: str,
    detector: Detector,
    sets: Mapping[tuple[str, str], Sequence[Example]],
    *,
    by_source: bool,
    flips: bool,
) -> Iterator[RunScores]:
    """Score a bundle on the held-out examples of some sets, each photo once."""
    predictor, size = detector_predictor(detector, None, flips=flips), network_size(detector.bundle)
    protocol = Protocol(predictor.threshold)
    recipe = {key: value for key, value in detector.bundle.card.recipe.items() if key not in ("seed", "fold")}
    kind = json.dumps([_stem(name), recipe or name, size], sort_keys=True)
    for (dataset, split), examples in sets.items():
        part = _part(dataset, split)
        sources = {
            source: predictor.score(with_bar(own, f"{name}, {source or part}"), protocol)
            for source, own in sorted(grouped(examples, lambda example: example.source).items())
        }
        images = tuple(image for scores in sources.values() for image in scores.images)
        parts = {part: Scores(protocol, images, sum((scores.sweep for scores in sources.values()), Sweep()))}
        if by_source and len(sources) > 1:
            parts |= {f"{part}: {source}": scores for source, scores in sources.items()}
        yield from (
            RunScores(name, kind, key, scores.to_json(), scores.images, size) for key, scores in parts.items()
        )


def read_scores(name: str, folder: Path) -> RunScores:
    """What `evaluate --out` wrote. Without scores.csv, the row has no paired difference."""
    with reading(
        path := folder / "scores.json", "the scores of `evaluate`", fix="run `evaluate --out` again"
    ):
        report = json.loads(path.read_bytes())
        if report["format"] != FORMAT:
            raise InputError(f"{path} has format {report['format']!r}, not {FORMAT}; upgrade crackkeras")
        part, images = Path(report["truth"]["name"]).name, []
        if (folder / "scores.csv").is_file():
            with (folder / "scores.csv").open(encoding="utf-8-sig", newline="") as file:
                for row in list(csv.DictReader(file))[: report["images"]]:
                    counts = Counts(*(int(row[key]) for key in vars(Counts())))
                    images.append(ImageScore(row["image"], row["source_photo"], counts))
        split = report["truth"]["split"]
        entry = RunScores(name, re.sub(_NUMBERED, "", name), _part(part, split), report, images)
        list(map(entry.score, SCORES))  # A missing score is this file's fault.
    return entry


def _stem(name: str) -> str:
    return re.sub(rf"{_NUMBERED}|[-_ /]*\d+$", "", name)


def _part(dataset: str, split: str) -> str:
    return dataset if split == "test" else f"{dataset} ({split})"


def make_rows(entries: Sequence[RunScores]) -> list[TableRow]:
    rows = []
    for part, own in grouped(entries, lambda entry: entry.part).items():
        kinds = list(grouped(own, lambda entry: entry.kind).values())
        stems = [_stem(runs[0].name) for runs in kinds]
        for runs, stem in zip(kinds, stems, strict=True):
            name = stem if stem and runs[1:] and stems.count(stem) == 1 else runs[0].name
            images = len(_by_image(runs)) or runs[0].report["images"]
            scores = {key: _mean_and_spread([run.score(key) for run in runs]) for key in SCORES}
            against = {} if runs is kinds[0] else _difference(runs, kinds[0])
            rows.append(TableRow(name, part, len(runs), images, runs[0].size, scores, against))
    return rows


def _mean_and_spread(scores: list[float | None]) -> tuple[float | None, float | None]:
    known = [score for score in scores if score is not None]
    if len(known) < len(scores):
        return None, None
    return statistics.fmean(known), statistics.stdev(known) if known[1:] else None


def _by_image(runs: Sequence[RunScores]) -> dict[tuple[str, str, int], Counts]:
    """Each image's mean counts over the runs that held it out: every seed, or one fold."""
    images = (image for run in runs for image in run.images)
    return {
        key: Counts(*(round(n / len(own)) for n in vars(sum((i.counts for i in own), Counts())).values()))
        for key, own in grouped(images, lambda i: (i.group, i.name, i.counts.labelled)).items()
    }


def _difference(runs: Sequence[RunScores], first: Sequence[RunScores]) -> dict[str, Any]:
    ours, theirs = _by_image(runs), _by_image(first)
    if not ours or ours.keys() != theirs.keys():
        return {}
    return paired(list(ours.values()), [theirs[key] for key in ours], [group for group, *_ in ours], "f1")
