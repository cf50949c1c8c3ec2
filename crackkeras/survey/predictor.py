"""A network's work on one piece of a survey: a photo, a video's frame or a raster."""

import math
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from crackkeras.bars import progress
from crackkeras.detection.detector import Detector
from crackkeras.errors import InputError
from crackkeras.measuring.settings import Measuring
from crackkeras.media.decoding import upright_size
from crackkeras.media.opening import Opened, open_input
from crackkeras.media.rasters import Raster, is_georeferenced, mask_writer, open_mask_raster
from crackkeras.results.records import Record
from crackkeras.survey.pieces import Piece
from crackkeras.survey.saving import save_mask, save_measures

_PIXELS_A_CORE = 25_000_000
_loading = threading.Lock()


class Predictor:
    """The `Work` of `predict` within one process. Without `measuring`, it writes masks alone."""

    def __init__(self, detector: Detector, measuring: Measuring | None) -> None:
        self._detector, self._measuring = detector, measuring
        self._room = _Room(_PIXELS_A_CORE * max(2, detector.cores.count))
        # Measuring mostly holds the interpreter lock. Were every thread at it, no tiles would be handed out.
        self._measurers = threading.Semaphore(1 + detector.cores.count // 4)

    def __call__(self, piece: Piece, record: Record) -> None:
        path = piece.source.path
        if piece.frame is not None:
            return self._do(piece, record, Opened(piece.frame.pixels))
        pixels = self._room.size if is_georeferenced(path) else math.prod(upright_size(path))
        with self._room.taken(pixels), open_input(path) as opened:
            self._do(piece, record, opened)

    def _do(self, piece: Piece, record: Record, opened: Opened) -> None:
        with ExitStack() as files:
            if isinstance(opened.pixels, Raster):
                mask: Any = files.enter_context(open_mask_raster(self._scan(piece, record, opened.pixels)))
            else:
                save_mask(piece, record, mask := self._detector.mask(opened.pixels, opened.valid_px))
            if self._measuring is not None:
                with self._measurers:
                    save_measures(piece, record, mask, opened, self._measuring, opened.place)

    def _scan(self, piece: Piece, record: Record, raster: Raster) -> Path:
        record.mask, record.crack_px = piece.mask_name(".tif"), 0
        record.height, record.width = size = raster.shape[:2]
        path = piece.out / record.mask
        with mask_writer(path, raster) as write, progress(record.image, math.prod(size)) as bar:
            for box, probability in self._detector.scan(raster):
                write(box, crack := probability >= self._detector.threshold, raster.seen(box))
                record.crack_px += int(np.count_nonzero(crack))
                bar.advance(crack.size)
        self._detector.engine.give_back_memory()
        return path


@dataclass(frozen=True)
class RemotePredictor:
    """The same work on a cluster. Only its settings travel: each worker loads the model once."""

    model: str
    checksum: str
    threshold: float
    measuring: Measuring | None

    def __call__(self, piece: Piece, record: Record) -> None:
        with _loading:
            predictor = _on_this_worker(self)
        predictor(piece, record)


@lru_cache(maxsize=2)
def _on_this_worker(remote: RemotePredictor) -> Predictor:
    from crackkeras.survey.cluster import worker_threads

    detector = Detector(remote.model, threshold=remote.threshold, threads=worker_threads())
    if detector.bundle.card.checksums["model.onnx"] != remote.checksum:
        raise InputError(
            f"a worker has another model at {detector.bundle.folder}; give every machine the same"
        )
    return Predictor(detector, remote.measuring)


class _Room:
    """A limit on the pixels in hand, so that huge photos take turns while small ones overlap."""

    def __init__(self, size: int) -> None:
        self.size = self._free = size
        self._change, self._queue = threading.Condition(), threading.Lock()

    @contextmanager
    def taken(self, pixels: int) -> Iterator[None]:
        pixels = min(pixels, self.size)
        with self._queue, self._change:
            self._change.wait_for(lambda: self._free >= pixels)
            self._free -= pixels
        try:
            yield
        finally:
            with self._change:
                self._free += pixels
                self._change.notify()
