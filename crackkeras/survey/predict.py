"""Photos, rasters and videos through a network into one output folder."""

import math
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path

from crackkeras.detection.detector import Detector
from crackkeras.errors import InputError
from crackkeras.inference.bundle import SHIPPED
from crackkeras.measuring.settings import Measuring
from crackkeras.media.files import PHOTO_SUFFIXES, VIDEO_SUFFIXES
from crackkeras.media.rasters import sidecars
from crackkeras.reporting.summaries import write_summaries
from crackkeras.results.sources import Source, list_sources
from crackkeras.survey.cluster import cluster
from crackkeras.survey.measures import with_scales
from crackkeras.survey.pieces import Work
from crackkeras.survey.prediction import Predictor, RemotePredictor
from crackkeras.survey.progress import Progress
from crackkeras.survey.runner import Summary, run_survey
from crackkeras.survey.runner import threads as local_threads

_RAW_SUFFIXES = (".dng", ".cr2", ".cr3", ".nef", ".arw", ".orf", ".rw2", ".raf", ".ecw", ".sid", ".jxl")


def predict(
    inputs: Iterable[str | Path],
    out: str | Path,
    *,
    model: str | Path = "hairlinenet",
    threshold: float | None = None,
    masks_only: bool = False,
    measuring: Measuring | None = None,
    every_s: float = 1,
    threads: int | None = None,
    cluster_address: str | None = None,
    progress: Progress | None = None,
) -> Summary:
    """Do what `crackkeras predict` does. docs/predicting.md describes the options and the folder."""
    if not 0 <= every_s < math.inf:
        raise InputError(f"the interval is {every_s}; give seconds, or 0 for every frame")
    progress = progress or Progress()
    sources = _find_sources([Path(given) for given in inputs], progress)
    measuring = None if masks_only else measuring or Measuring()
    sources = with_scales(sources, measuring) if measuring else sources
    detector = Detector(model, threshold=threshold, threads=threads)
    folder, card = detector.bundle.folder, detector.bundle.card
    checksum = card.checksums["model.onnx"]
    work: Work
    if cluster_address:
        name = folder.name if folder.parent == SHIPPED else str(folder)
        work, crew = RemotePredictor(name, checksum, detector.threshold, measuring), cluster(cluster_address)
    else:
        # One thread more than cores, so that there are tiles to hand while others decode and write.
        work = Predictor(detector, measuring, progress.within)
        crew = local_threads(detector.cores.count + 1, stop=detector.cores.stop)
    return run_survey(
        sources,
        Path(out),
        work,
        model={
            "name": folder.name,
            "architecture": card.architecture,
            "checksum": checksum,
            "terms": card.terms,
        },
        settings={
            "threshold": detector.threshold,
            "feeding": asdict(card.feeding),
            "masks_only": masks_only,
            "every_s": float(every_s),
            **(measuring or Measuring()).to_json(),
        },
        crew=crew,
        summarise=None if masks_only else write_summaries,
        every_s=every_s,
        progress=progress,
    )


def _find_sources(inputs: list[Path], progress: Progress) -> list[Source]:
    sources, others = list_sources(inputs, PHOTO_SUFFIXES | VIDEO_SUFFIXES)
    unread = ", ".join(f"{others[suffix]} {suffix}" for suffix in _RAW_SUFFIXES if others[suffix])
    advice = f"; {unread} cannot be read: export as JPEG or TIFF" if unread else ""
    if not sources:
        raise InputError(
            f"{', '.join(map(str, inputs))} holds no photo or video{advice or '; check the path'}"
        )
    if advice:
        progress.note(f"Found {len(sources)} photos and videos{advice}")
    return [replace(source, companions=sidecars(source.path)) for source in sources]
