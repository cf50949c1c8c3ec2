"""A network's work on one piece of a survey: a photo, a video's frame or a raster."""

import hashlib
import math
import pickle
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from crackkeras.detection.detector import Detector
from crackkeras.measuring.settings import Measuring
from crackkeras.media.decoding import upright_size
from crackkeras.media.opening import Opened, open_input
from crackkeras.media.rasters import Raster, is_georeferenced
from crackkeras.media.usable import why_unusable
from crackkeras.results.folder import UNFINISHED
from crackkeras.results.records import Record
from crackkeras.survey.cluster import worker_threads
from crackkeras.survey.pieces import Piece
from crackkeras.survey.saving import save_doubtful, save_mask, save_measures

_PIXELS_A_CORE = 25_000_000
_loading = threading.Lock()


class PredictWork:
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
        unfinished = self._unfinished(piece, record) if isinstance(opened.pixels, Raster) else None
        marks = self._detector.find(opened, unfinished)
        record.unusable = why_unusable(opened.pixels, opened.valid_px)
        save_mask(piece, record, marks.mask, opened)
        save_doubtful(piece, record, marks, opened)
        if self._measuring is not None:
            if isinstance(opened.pixels, Raster):
                self._detector.give_back_memory()
            with self._measurers:
                save_measures(piece, record, marks, opened, self._measuring, opened.place)

    def _unfinished(self, piece: Piece, record: Record) -> Path:
        """A folder for this content, searched in this way. A run with no result yet may change its way."""
        detector = self._detector
        way = record.digest, detector.checksums, detector.threshold, detector.bundle.card.feeding
        return piece.out / UNFINISHED / hashlib.sha256(repr(way).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class RemotePredictWork:
    """The same work on a cluster. The detector travels pickled, so that each worker loads its model once."""

    detector: bytes
    measuring: Measuring | None

    def __call__(self, piece: Piece, record: Record) -> None:
        with _loading:
            predictor = _on_this_worker(self)
        predictor(piece, record)


@lru_cache(maxsize=2)
def _on_this_worker(remote: RemotePredictWork) -> PredictWork:
    detector = pickle.loads(remote.detector)
    detector.threads = worker_threads()
    return PredictWork(detector, remote.measuring)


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
