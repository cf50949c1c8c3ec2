"""Photos, rasters and videos through a network into one output folder."""

import math
import pickle
from collections.abc import Iterable
from dataclasses import asdict
from numbers import Real
from pathlib import Path

from crackkeras.detection.detector import Detector
from crackkeras.errors import InputError, check_kinds
from crackkeras.measuring.settings import Measuring
from crackkeras.results.records import ModelUsed, Run
from crackkeras.survey.cluster import cluster
from crackkeras.survey.inputs import as_paths, find_sources, with_scales
from crackkeras.survey.pieces import Work
from crackkeras.survey.predictor import PredictWork, RemotePredictWork
from crackkeras.survey.runner import Summary, check_apart, run_survey
from crackkeras.survey.runner import threads as local_threads


def predict(
    inputs: str | Path | Iterable[str | Path],
    out: str | Path,
    *,
    model: str | Path | None = None,
    fast: bool = False,
    threshold: float | None = None,
    masks_only: bool = False,
    measuring: Measuring | None = None,
    every_s: float = 1,
    threads: int | None = None,
    cluster_address: str | None = None,
) -> Summary:
    """Do what `crackkeras predict` does. docs/predicting.md describes the options and the folder."""
    check_kinds(Real, "seconds", every_s=every_s)
    check_kinds(Measuring, "a Measuring", measuring=measuring)
    if not 0 <= every_s < math.inf:
        raise InputError(f"the interval is {every_s}; give seconds, or 0 for every frame")
    sources = find_sources(as_paths(inputs))
    measuring = None if masks_only else measuring or Measuring()
    out, scales = as_paths([out])[0], measuring.scales if measuring else None
    check_apart(scales, out)
    sources = with_scales(sources, scales)
    detector = Detector(model, fast=fast, threshold=threshold, threads=threads)
    folder, card = detector.bundle.folder, detector.bundle.card
    checksum, *first_look = detector.checksums
    work: Work
    if cluster_address:
        work, crew = RemotePredictWork(pickle.dumps(detector), measuring), cluster(cluster_address)
    else:
        # One thread more than cores, so that there are tiles to hand while others decode and write.
        work = PredictWork(detector, measuring)
        crew = local_threads(detector.cores.count + 1, stop=detector.cores.stop)
    settings = {
        "threshold": detector.threshold,
        "feeding": asdict(card.feeding),
        "sorts_marks": card.sorts_marks or None,
        "first_look": first_look[0][:16] if first_look else None,
        "masks_only": masks_only,
        "every_s": float(every_s),
        **(measuring or Measuring()).to_json(),
    }
    run = Run(model=ModelUsed(folder.name, card.architecture, checksum, card.terms), settings=settings)
    return run_survey(sources, out, work, run, crew)
